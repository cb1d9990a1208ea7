/* Copies of memory that other threads change and free meanwhile. For the sampler's thread alone.
 *
 * A running thread's frames last for microseconds, so a walk that made a system call for each would
 * piece together a stack that never was. A snapshot remembers which blocks the last walks read,
 * and copies them all in one call before the next, the innermost frames first.
 */
#pragma once

#include "preload/stacks/walk.h"

/* Gives the calling thread its own table of descriptors, if it can, and chooses how to copy. */
void kp_memory_start(void);

bool kp_has_own_files(void);

/* A reader with a system call for each read, or NULL if memory cannot be copied safely. */
struct kp_memory_reader *kp_direct_reader(void);

/* Takes a snapshot for a walk of this thread's stack. The reader is good until the next. */
struct kp_memory_reader *kp_snapshot_reader(uint32_t thread);
