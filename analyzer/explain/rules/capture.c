#include "analyzer/explain/rules/capture.h"

#include "analyzer/explain/host/lines.h"
#include "analyzer/explain/rules/stalls.h"
#include "analyzer/util/text.h"

/* In launches. */
enum {
    SHORTEST_GRAPH = 3, /* launching a graph costs more than one launch */
    SMALL_STEP = 10,    /* with fewer, one would capture several steps together */
    SHARED_GRAPH = 200, /* enough for the graph's own launch not to count */
};

struct line {
    size_t launches, own; /* the latter were not left to a helper thread */
};

/* A run is the calls between two that a graph cannot hold, from its first submission to its last.
 */
struct capture {
    struct kp_inquiry *inquiry;
    const bool *reach;
    uint32_t first, last;
    size_t launches, captured;
    struct line *lines; /* by site */
};

bool kp_host_is_behind(const struct kp_inquiry *inquiry)
{
    return kp_host_side(inquiry->ledger) > inquiry->ledger->queued_latency;
}

static bool ends_run(const struct capture *capture, uint32_t index)
{
    const struct kp_inquiry *inquiry = capture->inquiry;
    const struct kp_call *call = kp_call_at(inquiry, index);
    return (capture->reach && !capture->reach[call->python_stack]) ||
           inquiry->graph->calls[index].blocking || call->category == KP_LOAD ||
           call->category == KP_GRAPH_LAUNCH || kp_is_scalar_role(inquiry->roles[index]) ||
           (call->category == KP_ALLOC && !(call->flags & KP_ASYNC)) ||
           kp_is_slow_call(inquiry, index);
}

static void plan_graph(struct capture *capture)
{
    struct kp_inquiry *inquiry = capture->inquiry;
    const struct kp_timeline *timeline = inquiry->timeline;
    const int64_t *ns = inquiry->costs->ns;
    int64_t removed = 0;
    for (uint32_t index = capture->first; index <= capture->last; index++) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        struct kp_call_delays *delays = &inquiry->plan.calls[index];
        bool opens = index == capture->first;
        removed += delays->lead + (opens ? 0 : kp_gap_inside(inquiry, index));
        /* Queries stay: a graph holds device work, and the program wants their answers. */
        *delays = (struct kp_call_delays){
            .gap = opens ? delays->gap : delays->gap - kp_gap_inside(inquiry, index),
            .lead = opens                        ? ns[KP_COST_GRAPH_LAUNCH]
                    : call->category == KP_QUERY ? delays->lead
                                                 : 0,
            .sleeps = opens && delays->sleeps,
        };
        struct line *line = &capture->lines[kp_site_of(inquiry, index)];
        line->launches += call->category == KP_LAUNCH;
        line->own += call->category == KP_LAUNCH &&
                     !kp_raw_stacks_of(timeline, inquiry->sites, index).waiter;
        KP_EACH_OPERATION (at, timeline, call) {
            struct kp_operation_delays *node = &inquiry->plan.operations[at];
            node->latency = inquiry->graph->usual_latency;
            node->gap = KP_MIN(node->gap, ns[opens ? KP_COST_KERNEL_GAP : KP_COST_GRAPH_GAP]);
            node->removed = inquiry->roles[index] == KP_ROLE_ARGUMENTS;
        }
    }
    kp_remove_aftermath(inquiry, capture->last, removed);
    capture->captured += capture->launches;
}

static void close_run(struct capture *capture)
{
    if (capture->launches >= SHORTEST_GRAPH)
        plan_graph(capture);
    capture->first = KP_NONE;
    capture->launches = 0;
}

static void plan_graphs(struct capture *capture)
{
    struct kp_inquiry *inquiry = capture->inquiry;
    uint32_t expected = KP_NONE;
    /* A step gets a graph of its own, unless it is so small that several would share one. */
    size_t fewest_at_step_end = kp_launches_per_step(inquiry) >= SMALL_STEP ? 0 : SHARED_GRAPH;
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        /* A stall is the user's own work, which a graph does not take away. */
        if (index != expected || ends_run(capture, index) || inquiry->plan.calls[index].sleeps ||
            kp_stalls_regularly(inquiry, index) || inquiry->plan.calls[index].gap > KP_HICCUP_NS ||
            (index == step->first && capture->launches >= fewest_at_step_end))
            close_run(capture);
        expected = index + 1;
        if (!kp_submits(call) || ends_run(capture, index))
            continue;
        capture->first = KP_MIN(capture->first, index);
        capture->last = index;
        capture->launches += call->category == KP_LAUNCH;
    }
    close_run(capture);
}

void kp_judge_capture(struct kp_inquiry *inquiry, const struct kp_wording *wording,
                      const bool *reach)
{
    KP_SCRATCH(scratch);
    if (inquiry->verdict == KP_STARTUP)
        return;
    struct capture capture = {inquiry, reach, .first = KP_NONE,
                              .lines = KP_NEW(&scratch, struct line, inquiry->sites->all.count)};
    kp_reset_plan(inquiry);
    plan_graphs(&capture);
    if (!capture.captured)
        return;

    /* A helper only finishes what other lines began, and a capture has to start with those. */
    uint32_t busiest = 0, lines = 0;
    for (uint32_t site = 1; site < inquiry->sites->all.count; site++) {
        const struct line *line = &capture.lines[site], *best = &capture.lines[busiest];
        lines += line->launches > 0;
        if (line->launches && (!busiest || line->own > best->own ||
                               (line->own == best->own && line->launches > best->launches)))
            busiest = site;
    }
    struct kp_wording shared = *wording;
    if (lines > 1)
        shared.verb =
            kp_format(&scratch, "and %s make", kp_quantity(&scratch, lines - 1, "other line"));
    kp_add_finding(inquiry, busiest, capture.captured, kp_predict(inquiry, capture.captured),
                   &shared);
}
