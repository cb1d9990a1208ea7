/* What to change, where, and what it would gain. */
#pragma once

#include "analyzer/explain/verdict.h"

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

/* What the rules look at. */
struct kp_evidence {
    const struct kp_timeline *timeline;
    const struct kp_sites *sites;
    const uint8_t *roles;
    const struct kp_graph *graph;
    const struct kp_window *window;
    const struct kp_ledger *ledger;
    const struct kp_costs *costs;
    enum kp_verdict verdict;
    const struct kp_schedule *untraced; /* replayed from rest; NULL if nothing can be predicted */
};

/* Runs every rule, and ranks what they find. */
void kp_find_fixes(kp_findings *findings, const struct kp_evidence *evidence, struct kp_pool *pool);

const char *kp_rule_name(const struct kp_rule *rule);

static inline bool kp_is_negligible(const struct kp_finding *finding)
{
    return finding->speedup < KP_WORTHWHILE;
}
