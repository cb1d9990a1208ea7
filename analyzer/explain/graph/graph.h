/* What waited for what, and for how long: the model behind the ledger and every prediction.
 *
 * A call has three moments and an operation two:
 *
 *   entry  = the exit of the call before it, or the finish of what it slept on, + gap
 *   submit = entry + lead
 *   exit   = max(submit + tail, finish of each awaited operation + wake)
 *   start  = max(submit + latency, finish of each operation ahead of it + gap) + hold
 *   finish = start + duration
 *
 * The delay on the edge that came last is as measured. The others get the usual delay for their
 * kind, or less, so that these equations give back the recording. A plan is one set of delays.
 */
#pragma once

#include "analyzer/explain/host/gaps.h"
#include "analyzer/explain/probe/costs.h"
#include "analyzer/model/sites.h"

struct kp_call_delays {
    int64_t gap, lead, tail, wake;
    bool waits;     /* for its awaited operations */
    bool waits_own; /* for the operation that it submits */
    bool sleeps;
};

struct kp_operation_delays {
    int64_t latency, gap, duration;
    bool removed;        /* it passes its predecessors on and takes no time */
    bool own_queue_only; /* it does not wait for those ahead of it on other streams */
};

struct kp_plan {
    struct kp_call_delays *calls;
    struct kp_operation_delays *operations;
};

/* A run of `count` entries in the graph's `links`. */
struct kp_links {
    uint32_t first, count;
};

struct kp_call_node {
    int64_t entry;     /* the call's start, or that of the failed polls that it ends */
    int64_t compiling; /* the part of `lead` spent on JIT or lazy loading */
    uint32_t previous; /* on its own thread */
    uint32_t after;    /* `previous`, or the call on another thread that handed over to it */
    uint32_t slept_on; /* an operation that the thread waited for outside the driver */
    uint32_t held_by;  /* the operation that decided its exit */
    struct kp_links awaited;
    bool merged;       /* a failed poll, counted in the call that ends its run */
    bool throttled;    /* by a full queue */
    bool blocking;     /* by its nature, whether or not there was anything to wait for */
    bool unattributed; /* it may have waited for work that has no device times */
};

struct kp_operation_node {
    uint32_t submitter; /* its call; without one, the last call before it started */
    uint32_t held_by;   /* the operation that decided its start; KP_NONE if the host did */
    struct kp_links ahead;
    int64_t hold; /* its wait for what the trace does not show, which no plan changes */
};

/* Indices are the timeline's, and KP_NONE is none. */
struct kp_graph {
    const struct kp_timeline *timeline;
    const struct kp_gaps *gaps;
    struct kp_call_node *calls;
    struct kp_operation_node *operations;
    KP_ARRAY(uint32_t) links;
    uint32_t *order;         /* operations by submitter; each comes after those ahead of it */
    uint32_t *order_starts;  /* by call, and one more: where its operations begin in `order` */
    struct kp_plan measured; /* as recorded */
    struct kp_plan untraced; /* less what recording added; see probe.h */
    int64_t usual_launch;    /* the length of a launch call, as recorded */
    int64_t usual_latency;   /* from there to the start of a kernel on an idle stream */
    int64_t usual_wake; /* from the finish of a kernel to the exit of the sync that awaits it */
};

void kp_build_graph(struct kp_graph *graph, const struct kp_timeline *timeline,
                    const struct kp_gaps *gaps, const uint8_t *roles, const struct kp_costs *costs,
                    struct kp_pool *pool);

struct kp_plan kp_new_plan(const struct kp_timeline *timeline, struct kp_pool *pool);
void kp_copy_plan(struct kp_plan *to, const struct kp_plan *from,
                  const struct kp_timeline *timeline);

#define KP_EACH_LINK(link, graph, run)                                   \
    for (uint32_t link##_at = 0, (link) = 0;                             \
         link##_at < (run).count &&                                      \
         ((link) = (graph)->links.items[(run).first + link##_at], true); \
         link##_at++)

/* The stages of kp_build_graph, in order. */
void kp_link_threads(struct kp_graph *graph);
void kp_link_streams(struct kp_graph *graph, const uint8_t *roles, const struct kp_costs *costs);
void kp_link_holds(struct kp_graph *graph);
void kp_measure_delays(struct kp_graph *graph, const struct kp_costs *costs);
