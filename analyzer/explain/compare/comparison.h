/* Whether a subject is slower than a reference, how sure that is, and why. */
#pragma once

#include "analyzer/explain/compare/fairness.h"
#include "analyzer/explain/compare/interval.h"

enum kp_standing {
    KP_SLOWER,
    KP_FASTER,
    KP_SAME,
    KP_UNCLEAR,
    KP_STANDINGS
};

extern const char *const kp_standing_names[KP_STANDINGS];

struct kp_comparison {
    struct kp_difference difference; /* its cause is none unless the subject is slower or faster */
    struct kp_interval interval;
    enum kp_standing standing;
    const char *mismatch; /* why there is no verdict and no ratio, or NULL */
    kp_warnings warnings;
};

void kp_compare(struct kp_comparison *comparison, const struct kp_side *reference,
                const struct kp_side *subject, struct kp_pool *pool);
