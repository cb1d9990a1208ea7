/* What to change, where, and what it would gain. */
#pragma once

#include "analyzer/explain/graph/verdict.h"
#include "analyzer/explain/host/gaps.h"
#include "analyzer/explain/host/interruptions.h"
#include "analyzer/frameworks/framework.h"

/* A fix that gains less is not worth making. */
#define KP_WORTHWHILE 1.05

struct kp_finding {
    const struct kp_rule *rule;
    uint32_t site;
    uint32_t stack, line; /* the frames of `stack` beneath the frame `line` are its `via` */
    enum kp_state state;  /* of a stall; KP_STATE_COUNT for any other finding */
    double count;         /* per step */
    double speedup;       /* NaN if none is predicted */
    double together;      /* with the rule's other lines fixed as well; NaN if there are none */
    const char *summary, *advice;
    const char *label;    /* the framework's name for what the line does, or NULL */
    double share;         /* of the window, for a finding about the work itself */
    bool blocks, blocked; /* it stands in the way of a graph; or it is that graph */
    bool captures;        /* its fix is a graph */
    bool hopeless;        /* there is no cheap fix */
    bool leads;           /* ahead of every prediction */
    double rank;          /* higher first */
};

typedef KP_ARRAY(struct kp_finding) kp_findings;

/* The window replayed from rest with no fix. */
struct kp_baseline {
    int64_t *steps, duration;
};

/* What dispatch may take between driver calls, in nanoseconds, where no samples tell. */
struct kp_overheads {
    int64_t usual;    /* on one small statement, such as an access or a sync */
    int64_t longest;  /* on that, at most: a longer gap holds other work too */
    int64_t dispatch; /* on one launch, at most */
    int64_t stall;    /* on anything, such as entering a backward pass */
};

struct kp_suspect {
    uint32_t call, site;
    const struct kp_wording *wording; /* NULL if the call is not counted but goes with the fix */
};

/* What a rule has explained, no later one suspects. */
enum kp_claim {
    KP_CLAIMS_CALL = 1 << 0,
    KP_CLAIMS_GAP = 1 << 1,    /* before it */
    KP_CLAIMS_HELPER = 1 << 2, /* it goes when a wait beside it does; others may still suspect it */
};

/* What the rules look at, and work in. */
struct kp_inquiry {
    const struct kp_timeline *timeline;
    const struct kp_sites *sites;
    const uint8_t *roles;
    const struct kp_interruptions *interruptions;
    const struct kp_gaps *gaps;
    const struct kp_graph *graph;
    const struct kp_window *window;
    const struct kp_ledger *ledger;
    const struct kp_costs *costs;
    enum kp_verdict verdict;
    const struct kp_baseline *untraced; /* NULL if nothing can be predicted */
    struct kp_plan plan;                /* in which fixes are tried */
    struct kp_schedule *schedule;       /* from rest */
    kp_findings *findings;
    struct kp_pool *pool;

    /* The rest is set by kp_find_fixes. */
    struct kp_pool *scratch;
    const struct kp_rule *rule;
    KP_ARRAY(struct kp_suspect) suspects;
    double ceiling;     /* on the rule's gains, for a limit that a replay does not know */
    uint32_t *partners; /* by call, for a rule whose fix moves one call's work to another */
    /* For each call, the median gap between its stack and the one before it. It tells what the code
     * there does from a hiccup. */
    const int64_t *usual_gaps;
    const struct kp_mixture **mixtures; /* by call, for the gap before it; NULL with no samples */
    const uint32_t *setups; /* by stack, its outermost frame that sets up; NULL if none does */
    uint8_t *claims;        /* by call: enum kp_claim */
    bool *fetches; /* by site: it launches nothing, and has a helper thread read a scalar */
    struct kp_overheads native, bare_python, any_framework;
    bool skips; /* some step starts later than its calls imply */
};

/* Runs every rule, and ranks what they find. */
void kp_find_fixes(struct kp_inquiry *inquiry);

const char *kp_rule_name(const struct kp_rule *rule);

/* Whether it names work that holds the time, and no overhead. */
bool kp_is_about_work(const struct kp_finding *finding);

static inline bool kp_is_negligible(const struct kp_finding *finding)
{
    return finding->speedup < KP_WORTHWHILE && !finding->blocks;
}

/* Whether the finding's gain counts on the other's fix as well. */
static inline bool kp_requires(const struct kp_finding *finding, const struct kp_finding *other)
{
    return finding->blocked && other->blocks;
}
