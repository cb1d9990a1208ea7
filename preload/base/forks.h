/* glibc leaves the lock on the loader's list as it is at a fork. If one of our visits held it, the
 * child would hang in its first dlopen. So forks and visits take turns. */
#pragma once

#include <link.h>

/* Around anything that takes that lock. They nest, and keep errno. */
void kp_hold_forks(void);
void kp_release_forks(void);

/* dl_iterate_phdr between those two. */
int kp_each_module(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);
