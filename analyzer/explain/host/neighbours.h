/* Samples for a gap whose like was never hit, borrowed from gaps near it in the code.
 *
 * A step of thousands of different launches has more kinds of gap than samples. The lenders are of
 * about the same length, and have the same Python stacks on either side or, failing that, the same
 * common caller. A sample is borrowed only if the calls around the gap allow its place.
 */
#pragma once

#include "analyzer/explain/host/gaps.h"

/* The rest is zeroed at first. */
struct kp_neighbours {
    struct kp_gaps *gaps;

    KP_ARRAY(struct kp_lender) lenders;
    struct kp_map latest; /* by what lenders share, the last of them plus one */
};

/* `length` is the gap's. The result has no activities if there is nothing to borrow. Its `samples`
 * is 0, since they are counted where they fell. */
struct kp_mixture kp_borrow_samples(struct kp_neighbours *neighbours, struct kp_raw_stacks before,
                                    struct kp_raw_stacks after, int64_t length,
                                    struct kp_pool *pool);

void kp_neighbours_deinit(struct kp_neighbours *neighbours);
