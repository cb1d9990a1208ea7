#include "analyzer/explain/rules/capture.h"

#include "analyzer/explain/host/lines.h"
#include "analyzer/explain/rules/stalls.h"
#include "analyzer/util/text.h"

#include <math.h>

/* In launches. */
enum {
    SHORTEST_GRAPH = 3, /* launching a graph costs more than one launch */
    SMALL_STEP = 10,    /* with fewer, one would capture several steps together */
    SHARED_GRAPH = 200, /* enough for the graph's own launch not to count */
};

enum {
    MOST_GRAPHS = 4,    /* that one would keep, one for each shape, without a thought */
    FEWEST_REPLAYS = 4, /* of each, to make up for capturing it */
};

static const char beside_graphs[] =
    "The step already replays a graph, and these lie outside it. Move them into the part that is "
    "compiled or captured." KP_GRAPH_CAVEAT;

struct line {
    size_t launches, own;            /* the latter were not left to a helper thread */
    uint32_t launched_in, waited_in; /* the last steps in which it did, by their ends */
    bool interrupted, blocked; /* it waits among its launches; and a finding says how not to */
    bool hopeless;             /* it does, and there is no cheap way not to */
};

/* A run is the calls between two that a graph cannot hold, from its first submission to its last.
 */
struct capture {
    struct kp_inquiry *inquiry;
    const bool *reach;
    uint32_t first, last;
    size_t launches, captured;
    struct line *lines; /* by site */
    struct kp_map *refusals;
};

bool kp_host_is_behind(const struct kp_inquiry *inquiry)
{
    return kp_host_side(inquiry->ledger) > inquiry->ledger->queued_latency;
}

static bool is_uncapturable(const struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_call *call = kp_call_at(inquiry, index);
    return inquiry->graph->calls[index].blocking || call->category == KP_LOAD ||
           kp_is_scalar_role(inquiry->roles[index]) ||
           (call->category == KP_ALLOC && !(call->flags & KP_ASYNC));
}

static bool is_kept_launch(const struct kp_inquiry *inquiry, uint32_t index)
{
    return kp_call_at(inquiry, index)->category == KP_LAUNCH && !is_uncapturable(inquiry, index);
}

/* Whether the launch comes from a library that the framework will not call during a capture. */
static bool is_refused(struct capture *capture, uint32_t index)
{
    enum {
        ALLOWED = 1,
        REFUSED
    };
    const struct kp_timeline *timeline = capture->inquiry->timeline;
    const char *const *libraries = kp_framework_at(capture->inquiry, index)->uncaptured;
    uint32_t stack = timeline->calls.items[index].native_stack;
    if (!libraries || !stack)
        return false;
    uint64_t key = kp_mix(stack, (uintptr_t)libraries);
    if (!kp_map_get(capture->refusals, key)) {
        bool refused = false;
        for (uint32_t at = stack; at && !refused; at = timeline->frames.items[at].caller) {
            const char *path = timeline->modules.items[timeline->frames.items[at].module].path;
            refused = path && kp_contains_any(path, libraries);
        }
        kp_map_put(capture->refusals, key, refused ? REFUSED : ALLOWED);
    }
    return kp_map_get(capture->refusals, key) == REFUSED;
}

/* Loads, set-ups and bulk copies stay: ending a line's waits does not take them away. */
static bool goes_first(const struct capture *capture, uint32_t index)
{
    const struct kp_inquiry *inquiry = capture->inquiry;
    const struct kp_call *call = kp_call_at(inquiry, index);
    if (!capture->lines[kp_site_of(inquiry, index)].blocked)
        return false;
    return inquiry->claims[index] & KP_CLAIMS_HELPER ||
           (is_uncapturable(inquiry, index) && call->category != KP_LOAD &&
            !(inquiry->claims[index] & KP_CLAIMS_CALL) &&
            !(call->category == KP_COPY && call->bytes >= KP_BULK_BYTES));
}

static bool ends_run(struct capture *capture, uint32_t index)
{
    const struct kp_inquiry *inquiry = capture->inquiry;
    const struct kp_call *call = kp_call_at(inquiry, index);
    return (capture->reach && !capture->reach[call->python_stack]) ||
           capture->lines[kp_site_of(inquiry, index)].hopeless ||
           inquiry->claims[index] & KP_CLAIMS_CALL ||
           (is_uncapturable(inquiry, index) && !goes_first(capture, index)) ||
           call->category == KP_GRAPH_LAUNCH || kp_is_slow_call(inquiry, index) ||
           is_refused(capture, index);
}

/* A capture begins and ends between the user's statements. So a wait among one line's launches must
 * go first, if some finding says how. */
static void find_blocked_lines(struct capture *capture)
{
    const struct kp_inquiry *inquiry = capture->inquiry;
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        struct line *line = &capture->lines[kp_site_of(inquiry, index)];
        if (is_uncapturable(inquiry, index)) {
            line->waited_in = line->launched_in;
        } else if (call->category == KP_LAUNCH) {
            line->interrupted |= line->waited_in == step->end;
            line->launched_in = step->end;
        }
    }
    KP_EACH (finding, *inquiry->findings) {
        struct line *line = &capture->lines[finding->site];
        if (finding->site && finding->count >= KP_EACH_STEP &&
            finding->rule->traits & KP_ENDS_WAITS) {
            line->hopeless |= line->interrupted && finding->hopeless;
            line->blocked = line->interrupted && !line->hopeless;
        }
    }
    /* One setting may mend more lines than the one that is blamed. */
    KP_EACH_CALL (index, inquiry->window) {
        struct line *line = &capture->lines[kp_site_of(inquiry, index)];
        line->blocked |=
            inquiry->claims[index] & KP_CLAIMS_HELPER && line->interrupted && !line->hopeless;
    }
}

static void remove_blockers(struct capture *capture)
{
    KP_EACH_CALL (index, capture->inquiry->window)
        if (goes_first(capture, index))
            kp_remove_statement(capture->inquiry, index);
}

static void name_blockers(const struct capture *capture, struct kp_finding *graph)
{
    KP_SCRATCH(scratch);
    struct kp_inquiry *inquiry = capture->inquiry;
    graph->captures = true;
    if (!(graph->speedup >= KP_WORTHWHILE))
        return;
    KP_EACH (finding, *inquiry->findings)
        if (finding->rule->traits & KP_ENDS_WAITS && capture->lines[finding->site].blocked) {
            finding->blocks = graph->blocked = true;
            graph->speedup = fmax(graph->speedup, finding->speedup);
        }
    KP_EACH (finding, *inquiry->findings)
        if (finding->blocks)
            finding->summary = kp_format(
                inquiry->pool, "%s That also stops the line from being captured as a graph (%s).",
                finding->summary, kp_times(&scratch, graph->speedup));
    if (graph->blocked)
        graph->summary =
            kp_format(inquiry->pool, "%s First fix what stops a capture; this gain includes that.",
                      graph->summary);
}

static bool replays_graphs(const struct kp_inquiry *inquiry)
{
    const struct kp_step *step = &inquiry->window->steps.items[inquiry->window->steps.count - 1];
    for (uint32_t index = step->first; index < step->end; index++)
        if (kp_call_at(inquiry, index)->category == KP_GRAPH_LAUNCH)
            return true;
    return false;
}

/* How many different sequences of launches the steps have. */
static size_t count_patterns(const struct kp_inquiry *inquiry)
{
    KP_SCRATCH_MAP(patterns);
    KP_EACH (step, inquiry->window->steps) {
        uint64_t pattern = 0;
        for (uint32_t index = step->first; index < step->end; index++)
            if (is_kept_launch(inquiry, index) && !inquiry->claims[index])
                pattern = kp_mix(pattern, kp_call_at(inquiry, index)->object);
        kp_map_number(&patterns, pattern);
    }
    return patterns.count;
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
        line->launches += is_kept_launch(inquiry, index);
        line->own += is_kept_launch(inquiry, index) &&
                     !kp_raw_stacks_of(timeline, inquiry->sites, index).waiter;
        KP_EACH_OPERATION (at, timeline, call) {
            struct kp_operation_delays *node = &inquiry->plan.operations[at];
            node->latency = inquiry->graph->usual_latency;
            node->gap = KP_MIN(node->gap, ns[opens ? KP_COST_KERNEL_GAP : KP_COST_GRAPH_GAP]);
            node->removed |= inquiry->roles[index] == KP_ROLE_ARGUMENTS;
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
        if (!kp_submits(call) || ends_run(capture, index) || is_uncapturable(inquiry, index) ||
            goes_first(capture, index))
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
    KP_SCRATCH_MAP(refusals);
    struct capture capture = {inquiry, reach, .first = KP_NONE, .refusals = &refusals,
                              .lines = KP_NEW(&scratch, struct line, inquiry->sites->all.count)};
    kp_reset_plan(inquiry);
    /* A framework's own remedy sees to its own waits. */
    if (!reach)
        find_blocked_lines(&capture);
    remove_blockers(&capture);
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
    if (replays_graphs(inquiry)) {
        shared.advice = beside_graphs;
        shared.topic = NULL;
    }
    double gain = kp_predict(inquiry, capture.captured);
    size_t patterns = reach ? 1 : count_patterns(inquiry), steps = inquiry->window->steps.count;
    const char *refusal = kp_framework_of_site(&inquiry->sites->all.items[busiest])->graph.refusal;
    if (gain >= KP_WORTHWHILE && refusal) {
        gain = NAN;
        shared.topic = NULL;
        shared.advice = refusal;
    } else if (gain >= KP_WORTHWHILE && patterns > MOST_GRAPHS &&
               patterns * FEWEST_REPLAYS > steps) {
        gain = NAN;
        shared.topic = NULL;
        shared.advice =
            kp_format(inquiry->pool,
                      "A graph replays one sequence of kernels and sizes, and %s have %s. Unless "
                      "you can pad and mask the work to a few fixed shapes, there is no cheap fix.",
                      kp_quantity(&scratch, steps, "step"), kp_number(&scratch, patterns));
    }
    struct kp_finding *finding = kp_add_finding(inquiry, busiest, capture.captured, gain, &shared);
    if (finding)
        name_blockers(&capture, finding);
}
