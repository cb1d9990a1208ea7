/* A table of descriptors for one of kprobe's threads. In the program's table, ours could be closed
 * and their numbers reused. */
#pragma once

#include <stdbool.h>

/* Gives the calling thread an empty table of its own. Returns false if it cannot. */
bool kp_take_own_files(void);

/* A seccomp filter may kill the process for a call that its author did not foresee. */
bool kp_is_filtered(void);
