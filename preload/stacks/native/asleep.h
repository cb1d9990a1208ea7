/* Where a blocked thread went to sleep. It costs that thread nothing, and needs no perf event. */
#pragma once

#include "preload/stacks/native/unwind.h"

/* The snapshot is good until the next call, and true only if the thread has not run meanwhile. The
 * kernel does not tell the frame pointer, which is known from the first function that saved it. */
bool kp_snapshot_asleep(struct kp_memory_reader *reader, uint32_t thread,
                        struct kp_snapshot *snapshot);
