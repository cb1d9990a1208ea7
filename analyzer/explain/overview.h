/* A short answer for each loop that matters, beside the full one for the loop that is explained. */
#pragma once

#include "analyzer/explain/graph/tail.h"
#include "analyzer/explain/graph/verdict.h"
#include "analyzer/frameworks/framework.h"

/* Times that the trace does not show are KP_UNKNOWN. */
struct kp_loop_summary {
    const struct kp_loop *loop;
    const struct kp_known_loop *known; /* or NULL */
    uint32_t parent;                   /* among the summaries, or KP_NONE */
    uint64_t steps;
    int64_t step_ns, p95_ns, p99_ns, untraced_step_ns;
    int64_t idle_ns; /* in all */
    int64_t
        lead_ns; /* if `known` has a lead: from the user's call to the end of the first iteration */
    double share; /* of the run's time, less idle time */
    enum kp_verdict verdict;
};

/* A line that only some of the explained steps run. */
struct kp_occasional {
    uint32_t site;
    double every; /* so many steps */
    int64_t ns;   /* on the critical path, in the mean step */
};

struct kp_overview {
    KP_ARRAY(struct kp_loop_summary) loops;   /* each after those around it */
    const struct kp_loop_summary *explained;  /* NULL if the steps are no loop's in the source */
    KP_ARRAY(struct kp_occasional) occasions; /* the costliest first */
};

struct kp_explanation;

/* The rest of the explanation must be there. */
void kp_survey_loops(struct kp_explanation *explanation, const struct kp_books *books,
                     const struct kp_step_source *source, struct kp_pool *pool);
