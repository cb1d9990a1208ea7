/* The stages of kp_find_period. */
#pragma once

#include "analyzer/explain/loops/period/period.h"

struct kp_token {
    uint32_t thread, call;
    uint32_t last_call;          /* of the scalar access that it stands for */
    uint32_t kernel_id, line_id; /* from 1 */
    bool waits, launches;
};

struct kp_sequence {
    const struct kp_timeline *timeline;
    const int64_t *done;
    KP_ARRAY(struct kp_token) tokens; /* by thread, then in order */
    uint32_t *launches_before, *first_uses_before;
};

struct kp_anchor {
    const uint32_t *at; /* positions in the sequence */
    size_t count;
    int64_t length, period; /* medians: in tokens, in nanoseconds */
    double score;
};

void kp_tokenize(struct kp_sequence *sequence, const uint8_t *roles, uint32_t first, uint32_t end,
                 struct kp_pool *pool);

/* Its length is not positive if there is no loop. */
struct kp_anchor kp_find_anchor(const struct kp_sequence *sequence, struct kp_pool *pool);
