/* What work between the timed windows took, going by like work inside them.
 *
 * A window stands for the untimed work that is nearest to it. But one that opened because the
 * program had changed says nothing of the work before it. Pieces of work must come in order.
 */
#pragma once

#include "analyzer/model/timeline.h"
#include "analyzer/util/spread.h"

/* Zeroed, it is empty. */
struct kp_estimate {
    uint64_t untimed; /* pieces since the latest window; the owner counts them */
    uint64_t all_untimed;
    double untimed_ns; /* of those that have been put down to a window */

    /* The latest window that timed any. */
    uint64_t timed, before; /* its pieces, and the untimed ones before it that it stands for */
    uint64_t parts;         /* a piece may have several, as a replay has runs of one kernel */
    int64_t timed_ns;
    kp_samples latest; /* the last parts' durations */
};

/* Adds a timed part, of a new piece or of the last one. `stand_ins`, if not NULL, gets a duration
 * for each part of the untimed work once that has been put down to a window. */
void kp_add_timed(struct kp_estimate *estimate, const struct kp_call *call, int64_t ns,
                  bool new_piece, struct kp_distribution *stand_ins);

/* The time of all the untimed work, each piece as `fallback_ns` if none was ever timed. */
double kp_finish_estimate(struct kp_estimate *estimate, double fallback_ns,
                          struct kp_distribution *stand_ins);
