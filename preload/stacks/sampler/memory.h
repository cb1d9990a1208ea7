/* Copies of memory that other threads change and free meanwhile. For the sampler's thread alone. */
#pragma once

#include "preload/stacks/walk.h"

#include <sys/uio.h>

/* Gives the calling thread its own table of descriptors, if it can, and chooses how to copy. */
void kp_memory_start(void);

bool kp_has_own_files(void);

/* A reader with a system call for each read, or NULL if memory cannot be copied safely. */
struct kp_memory_reader *kp_direct_reader(void);

/* Copies the parts, of `size` bytes in all, in one system call. Returns how many bytes from the
 * start were copied. There must be a direct reader. */
size_t kp_gather(void *out, const struct iovec *parts, size_t count, size_t size);
