/* How fast the host went, all through an abridged trace.
 *
 * Excerpts favour the timed windows and the start, and a host's speed drifts between them. So the
 * median of their steps is not the run's. The paces tell how to weigh them.
 */
#pragma once

#include "analyzer/explain/loops/window.h"

/* The time that a fixed number of calls took. */
struct kp_pace {
    int64_t start, length;
    bool resting; /* it began between the timed windows */
};

/* Zeroed, it is empty. Its owner frees `all`. */
struct kp_paces {
    KP_ARRAY(struct kp_pace) all;
    uint64_t calls;
};

void kp_note_paces(struct kp_paces *paces, const struct kp_timeline *timeline,
                   const struct kp_part *part);

/* Sets how an abridged loop's steps count in a median, and its median step by that. */
void kp_weigh_steps(struct kp_window *window, const struct kp_timeline *timeline,
                    const struct kp_paces *paces);
