/* The program's CUDA contexts, as far as it takes to tell that the device has nothing left to do.
 * Nothing here waits inside the driver, or orders one stream behind another. */
#pragma once

#include "preload/cuda/calls.h"

/* After a call that succeeded, of a category that may make or end a context. */
void kp_contexts_note(const struct kp_driver_call *row, const uint64_t *arguments);

/* For a context that was made unseen. It replaces those that were known, which may be gone. */
void kp_contexts_adopt_current(void);

/* The rest is for the thread that has closed the gate, while no stream is under capture. */

unsigned kp_contexts_count(void);
bool kp_contexts_can_be_watched(void);

/* Whether all their work ended within `patience` nanoseconds. */
bool kp_contexts_fall_idle(uint64_t patience);
