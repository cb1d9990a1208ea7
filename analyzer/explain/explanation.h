/* Where one process's time went, and what to do about it. */
#pragma once

#include "analyzer/explain/graph/tail.h"
#include "analyzer/explain/host/paces.h"
#include "analyzer/explain/host/program.h"
#include "analyzer/explain/overview.h"
#include "analyzer/explain/probe/probe.h"
#include "analyzer/explain/rules/findings.h"

/* With no GPU work or no calls, only the verdict and the costs are set. Times for which device
 * times are missing are KP_UNKNOWN. */
struct kp_explanation {
    enum kp_verdict verdict;
    bool foreign; /* another tool recorded the trace, and its cost is still in the times */
    struct kp_costs costs;
    struct kp_probe probe;
    struct kp_window window;
    struct kp_ledger ledger;
    struct kp_program program;
    struct kp_shares shares;
    int64_t busy_ns;         /* in the window, the device running anything */
    int64_t *busy_by_device; /* as the timeline lists them; NULL if `busy_ns` is unknown */
    int64_t replayed_ns;     /* the window replayed as recorded: a check on the model */
    int64_t untraced_step_ns, native_step_ns, graph_step_ns;
    kp_findings findings;
    struct kp_tail tail;
    struct kp_overview overview;
};

/* What is known of the whole trace, and of each call that the timeline holds. */
struct kp_census {
    const struct kp_sites *sites;
    const uint8_t *roles;
    const struct kp_totals *totals;
    const struct kp_interruptions *interruptions;
    const struct kp_paces *paces;
    struct kp_gaps *gaps;
    struct kp_step_source steps;
};

/* Returns false if the chosen range is not in the trace. Adds its doubts to the warnings. */
bool kp_explain(struct kp_explanation *explanation, struct kp_timeline *timeline,
                const struct kp_census *census, const struct kp_window_choice *choice,
                struct kp_pool *pool);
