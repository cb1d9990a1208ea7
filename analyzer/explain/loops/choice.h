/* Which loop is explained. The choice rests on counts, so that it is the same on every machine. */
#pragma once

#include "analyzer/explain/loops/loops.h"

/* The outermost loop that runs several times and launches the most, going inward past iterations
 * that are very long. Only what ran within this time counts. KP_NONE if there is none. */
uint32_t kp_usual_loop(const struct kp_loops *loops, struct kp_stretch within);

/* The innermost loop that holds this line or, if none does, the usual one beneath it. `typed` is
 * FILE:LINE. KP_NONE if there is none. */
uint32_t kp_loop_at(const struct kp_loops *loops, const struct kp_timeline *timeline,
                    const char *typed);

/* Whether it holds enough of the run's time, less `idle`, to be listed. */
bool kp_matters(const struct kp_loops *loops, const struct kp_loop *loop, int64_t idle);

/* The same loop as one of another run; failing that, `usual`. */
uint32_t kp_loop_like(const struct kp_loops *loops, const struct kp_likeness *other,
                      uint32_t usual);

/* Whether two loops are of one program, by their kernels, but at different depths of its source. */
bool kp_differ_in_depth(const struct kp_likeness *one, const struct kp_likeness *other);
