/* What work between the timed windows took, going by like work inside them.
 *
 * The first window may be long, and the second may open only because the program has changed. So
 * the first stands for the rest that follows it, and the later ones for theirs.
 */
#pragma once

#include "analyzer/model/timeline.h"

/* Zeroed, it is empty. */
struct kp_estimate {
    struct kp_era {
        uint64_t timed, untimed;
        int64_t timed_ns;
    } eras[2]; /* before the second window, and from there on */
};

static inline struct kp_era *kp_era_of(struct kp_estimate *estimate,
                                       const struct kp_timeline *timeline,
                                       const struct kp_call *call)
{
    return &estimate->eras[call->start >= timeline->second_window];
}

/* Each piece counts as `fallback_ns` if none was ever timed. */
static inline double kp_estimate_untimed(const struct kp_estimate *estimate, double fallback_ns)
{
    double ns = 0;
    for (int era = 0; era < 2; era++) {
        const struct kp_era *own = &estimate->eras[era];
        const struct kp_era *seen = own->timed ? own : &estimate->eras[!era];
        ns += (double)own->untimed *
              (seen->timed ? (double)seen->timed_ns / (double)seen->timed : fallback_ns);
    }
    return ns;
}
