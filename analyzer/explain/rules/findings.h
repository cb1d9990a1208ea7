/* What to change, where, and what it would gain. */
#pragma once

#include "analyzer/explain/graph/verdict.h"
#include "analyzer/explain/host/interruptions.h"

/* A fix that gains less is not worth making. */
#define KP_WORTHWHILE 1.05

struct kp_finding {
    const struct kp_rule *rule;
    uint32_t site;
    double count;    /* per step */
    double speedup;  /* NaN if none is predicted */
    double together; /* with the rule's other lines fixed as well; NaN if there are none */
    const char *summary, *advice;
    bool leads;  /* ahead of every prediction */
    double rank; /* higher first */
};

typedef KP_ARRAY(struct kp_finding) kp_findings;

/* The window replayed from rest with no fix. */
struct kp_baseline {
    int64_t *steps, duration;
};

/* What the rules look at. */
struct kp_evidence {
    const struct kp_timeline *timeline;
    const struct kp_sites *sites;
    const uint8_t *roles;
    const struct kp_interruptions *interruptions;
    const struct kp_graph *graph;
    const struct kp_window *window;
    const struct kp_ledger *ledger;
    const struct kp_costs *costs;
    enum kp_verdict verdict;
    const struct kp_baseline *untraced; /* NULL if nothing can be predicted */
};

/* Runs every rule, and ranks what they find. They try their fixes in `plan` and `from_rest`. */
void kp_find_fixes(kp_findings *findings, const struct kp_evidence *evidence,
                   const struct kp_plan *plan, struct kp_schedule *from_rest, struct kp_pool *pool);

const char *kp_rule_name(const struct kp_rule *rule);

static inline bool kp_is_negligible(const struct kp_finding *finding)
{
    return finding->speedup < KP_WORTHWHILE;
}
