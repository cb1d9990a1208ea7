/* Reads one sample in the light of the calls on either side of it. */
#pragma once

#include "analyzer/explain/host/gaps.h"

struct kp_surroundings {
    struct kp_raw_stacks before, after;
    int64_t length; /* of the gap */
};

/* `waiter` is the stack that the sampled thread works for, or 0. */
struct kp_activity kp_activity_of(struct kp_gaps *gaps, const struct kp_sample *sample,
                                  uint32_t waiter, const struct kp_surroundings *around);
