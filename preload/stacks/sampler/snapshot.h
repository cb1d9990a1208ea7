/* Another thread's frames, as nearly at one instant as they can be had.
 *
 * A running thread's frames last for microseconds, so a walk that made a system call for each would
 * piece together a stack that never was. A snapshot remembers which blocks of memory the last walks
 * read, and copies them all in one call before the next, the innermost frames first. A block of
 * frames is also copied just before and just after its neighbours, to show which words were
 * changing.
 */
#pragma once

#include "preload/stacks/walk.h"

/* Takes a snapshot for a walk of this thread's stack. The reader is good until the next. There must
 * be a direct reader. */
struct kp_memory_reader *kp_snapshot_reader(uint32_t thread);
