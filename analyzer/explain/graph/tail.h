/* What sets a loop's slowest twentieth of steps apart from its usual ones. */
#pragma once

#include "analyzer/explain/graph/ledger.h"

/* What it takes to write the ledger of any steps of one trace. */
struct kp_books {
    const struct kp_graph *graph;
    const struct kp_sites *sites;
    const uint8_t *roles;
    const struct kp_costs *costs;
    struct kp_gaps *gaps;
};

/* Returns the steps as they would have been without the probe. */
const struct kp_step *kp_keep_books(struct kp_ledger *ledger, const struct kp_books *books,
                                    const struct kp_window *window, struct kp_pool *pool);

struct kp_tail_line {
    uint32_t site;
    int64_t ns;
};

/* Times are means for one step, without the probe. The usual steps are the middle half. */
struct kp_tail {
    size_t steps; /* the slow ones; 0 if the loop's steps are even, or too few */
    int64_t slow_ns, usual_ns;
    int64_t accounts[KP_ACCOUNT_COUNT];  /* what a slow step takes more; they add up */
    KP_ARRAY(struct kp_tail_line) lines; /* likewise, the largest first */
};

void kp_explain_tail(struct kp_tail *tail, const struct kp_books *books,
                     const struct kp_window *window, struct kp_pool *pool);
