/* One resident thread for each core that the process may use. */
#pragma once

#include <stddef.h>

typedef void kp_share(size_t first, size_t end, const void *context);

/* Splits the indices below `count` among the threads, and returns when all are done. A count too
 * small to repay waking them is done by the caller. */
void kp_share_out(size_t count, kp_share *work, const void *context);
