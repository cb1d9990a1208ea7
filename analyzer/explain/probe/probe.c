#include "analyzer/explain/probe/probe.h"

#include "analyzer/util/spread.h"

enum {
    FULL_QUEUE_FACTOR = 10 /* a call that usually takes so many launches' time waits for room */
};

/* Returns what could not be taken. */
static int64_t shorten(int64_t *delay, int64_t amount, int64_t limit)
{
    int64_t taken = KP_MAX(KP_MIN(amount, limit), 0);
    *delay -= taken;
    return amount - taken;
}

static int64_t shorten_typically(int64_t *delay, int64_t amount)
{
    return shorten(delay, amount, *delay - kp_less_typical(*delay, amount));
}

/* Stretches that kprobe or CUPTI timed themselves: first sights of a stack, buffer flushes. */
static void remove_timed_work(struct kp_graph *graph)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = graph->timeline;
    int64_t *after_call = KP_NEW(&scratch, int64_t, timeline->calls.count);
    struct kp_call_finder finder = kp_call_finder(timeline, &scratch);
    KP_EACH (overhead, timeline->overheads) {
        uint32_t index = kp_last_call_before(&finder, overhead->thread, overhead->start);
        if (index == KP_NONE || overhead->kind != KP_OVERHEAD_PROBE)
            continue;
        struct kp_call_delays *delays = &graph->untraced.calls[index];
        if (overhead->start >= timeline->calls.items[index].end)
            after_call[index] += overhead->end - overhead->start;
        else
            shorten(&delays->lead, overhead->end - overhead->start,
                    delays->lead - graph->calls[index].compiling);
    }
    for (size_t i = 0; i < timeline->calls.count; i++) {
        struct kp_call_delays *delays = &graph->untraced.calls[i];
        if (graph->calls[i].after != KP_NONE && !delays->sleeps)
            shorten(&delays->gap, after_call[graph->calls[i].after], delays->gap);
    }
}

static int64_t count_operations(const struct kp_timeline *timeline, const struct kp_call *call)
{
    int64_t count = 0;
    KP_EACH_OPERATION (at, timeline, call)
        count++;
    return count;
}

static bool is_timed_whole(const struct kp_timeline *timeline, const struct kp_call *call)
{
    return call->operation != KP_NONE &&
           timeline->operations.items[call->operation].kind == KP_OPERATION_GRAPH;
}

/* A graph launch is nearly all probe, so what it may lose is bounded by the bare cost. */
static void remove_graph_timing(struct kp_plan *plan, const struct kp_timeline *timeline,
                                uint32_t index, const int64_t *ns, double scale)
{
    const struct kp_call *call = &timeline->calls.items[index];
    struct kp_call_delays *delays = &plan->calls[index];
    bool whole = is_timed_whole(timeline, call);
    int64_t inside = whole ? ns[KP_COST_WHOLE_GRAPH_LAUNCH]
                           : KP_MAX(count_operations(timeline, call) * ns[KP_COST_PROBE_GRAPH_NODE],
                                    ns[KP_COST_PROBE_LAUNCH]);
    shorten(&delays->tail,
            shorten(&delays->lead, (int64_t)((double)inside * scale),
                    delays->lead - ns[KP_COST_GRAPH_LAUNCH]),
            delays->tail);
    KP_EACH_OPERATION (at, timeline, call)
        shorten_typically(&plan->operations[at].gap,
                          ns[whole ? KP_COST_WHOLE_GRAPH_GAP : KP_COST_PROBE_GRAPH_GAP]);
}

static bool launches_graph(const struct kp_call *call)
{
    return call->category == KP_GRAPH_LAUNCH && kp_took_effect(call);
}

static void remove_cupti(struct kp_plan *plan, const struct kp_timeline *timeline, uint32_t index,
                         const struct kp_cupti_costs *costs)
{
    const struct kp_call *call = &timeline->calls.items[index];
    struct kp_call_delays *delays = &plan->calls[index];
    int64_t inside = costs->other, waking = 0;
    if (call->category == KP_QUERY || call->category == KP_LOOKUP || launches_graph(call))
        return;
    if (kp_is_sync(call)) {
        inside = costs->sync;
        waking = costs->sync_wake;
    } else if (kp_submits(call)) {
        inside = call->category == KP_LAUNCH ? costs->launch : costs->copy;
        waking = delays->waits_own ? costs->read_wake : 0;
    }
    shorten_typically(&delays->tail, shorten_typically(&delays->lead, inside));
    shorten_typically(&delays->wake, waking);
    KP_EACH_OPERATION (at, timeline, call)
        shorten_typically(&plan->operations[at].gap, costs->kernel_gap);
}

/* CUPTI's work on a submission pushes a framework's code and data out of the caches, and the host's
 * next gaps pay for fetching them back. Against bare runs, CuPy, Taichi and PyTorch ran 5% to 17%
 * slower between their calls; C programs, whose loops are small, no slower. Only so much is pushed
 * out, so a long gap does not grow further. */
enum {
    REFILL_SHARE_DIVISOR = 10,
    REFILL_FACTOR = 3, /* times the cost inside the call */
};

/* `timed` and `resting` are how much of a launch's cost is being removed, in and between windows.
 */
static void remove_cache_refills(struct kp_plan *plan, const struct kp_timeline *timeline,
                                 const struct kp_probe *probe, int64_t timed, int64_t resting)
{
    if (!kp_property(timeline, "python") || probe->timed.launch <= 0)
        return;
    int64_t owed = 0;
    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        int64_t added = call->level < KP_LEVEL_RESTING ? 0
                        : kp_is_between_windows(call)  ? resting
                                                       : timed;
        int64_t *gap = &plan->calls[i].gap;
        owed = shorten(gap, owed,
                       (int64_t)((double)*gap * (double)added /
                                 (double)(probe->timed.launch * REFILL_SHARE_DIVISOR)));
        if (kp_submits(call))
            owed = REFILL_FACTOR * added;
    }
}

static struct kp_probe calibrated_probe(const int64_t *ns, double scale)
{
#define SCALED(cost) (int64_t)((double)ns[KP_COST_##cost] * scale)
    return (struct kp_probe){
        .timed = {SCALED(PROBE_LAUNCH), SCALED(PROBE_COPY), SCALED(PROBE_SYNC),
                  SCALED(PROBE_CALLBACK), ns[KP_COST_PROBE_ROUND_TRIP] - ns[KP_COST_PROBE_LAUNCH],
                  ns[KP_COST_PROBE_READ] - ns[KP_COST_PROBE_COPY], ns[KP_COST_PROBE_KERNEL_GAP]},
        .resting = {SCALED(RESTING_LAUNCH), SCALED(RESTING_COPY), 0, 0,
                    KP_MAX(ns[KP_COST_RESTING_ROUND_TRIP] - ns[KP_COST_RESTING_LAUNCH], 0),
                    KP_MAX(ns[KP_COST_RESTING_READ] - ns[KP_COST_RESTING_COPY], 0), 0},
        .resting_factor = 1,
    };
#undef SCALED
}

static void prefer_measured(int64_t *timed, int64_t resting, int64_t added, struct kp_costs *costs,
                            enum kp_cost cost)
{
    if (added == KP_UNKNOWN)
        return;
    costs->ns[cost] = *timed = resting + added;
    costs->source[cost] = KP_FROM_TRACE;
}

/* The run as it would have been had no window opened. */
static struct kp_plan plan_resting(const struct kp_graph *graph, const struct kp_probe *probe,
                                   const int64_t *ns, double scale, struct kp_pool *pool)
{
    const struct kp_timeline *timeline = graph->timeline;
    const struct kp_cupti_costs *timed = &probe->timed, *resting = &probe->resting;
    const struct kp_cupti_costs timing = {
        .launch = timed->launch - resting->launch,
        .copy = timed->copy - resting->copy,
        .sync = timed->sync,
        .other = timed->other,
        .sync_wake = timed->sync_wake - resting->sync_wake,
        .read_wake = timed->read_wake - resting->read_wake,
        .kernel_gap = timed->kernel_gap,
    };
    struct kp_plan plan = kp_new_plan(timeline, pool);
    kp_copy_plan(&plan, &graph->untraced, timeline);
    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        if (call->level >= KP_LEVEL_TIMED && launches_graph(call) &&
            !is_timed_whole(timeline, call))
            remove_graph_timing(&plan, timeline, i, ns, scale);
        else if (call->level >= KP_LEVEL_TIMED)
            remove_cupti(&plan, timeline, i, &timing);
    }
    remove_cache_refills(&plan, timeline, probe, timing.launch, 0);
    return plan;
}

struct kp_probe kp_remove_probe(struct kp_graph *graph, const struct kp_window *window,
                                struct kp_costs *costs)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = graph->timeline;
    const int64_t *ns = costs->ns;
    kp_copy_plan(&graph->untraced, &graph->measured, timeline);
    if (timeline->tool || !kp_property(timeline, "kprobe"))
        return (struct kp_probe){.resting_factor = 1};
    remove_timed_work(graph);
    if (costs->timing == KP_BY_STAMPS)
        return kp_remove_stamps(graph, window, costs);

    int64_t longest = FULL_QUEUE_FACTOR * ns[KP_COST_LAUNCH],
            added = kp_measure_timing(timeline, KP_LAUNCH, longest);
    /* Whatever makes this program's launches slower than the calibration's, such as cold caches,
     * slows CUPTI's part of each call as well. */
    int64_t launch =
        graph->usual_launch - (added == KP_UNKNOWN ? 0 : KP_MIN(added, graph->usual_launch));
    int64_t calibrated = ns[KP_COST_LAUNCH] +
                         ns[added == KP_UNKNOWN ? KP_COST_PROBE_LAUNCH : KP_COST_RESTING_LAUNCH];
    double scale = KP_MIN((double)launch / (double)KP_MAX(calibrated, 1), KP_MOST_COST_SCALE);
    struct kp_probe probe = calibrated_probe(ns, scale);
    prefer_measured(&probe.timed.launch, probe.resting.launch, added, costs, KP_COST_PROBE_LAUNCH);
    prefer_measured(&probe.timed.copy, probe.resting.copy,
                    kp_measure_timing(timeline, KP_COPY, longest), costs, KP_COST_PROBE_COPY);
    struct kp_plan resting = {0};
    if (window->resting.count)
        resting = plan_resting(graph, &probe, ns, scale, &scratch);

    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        shorten_typically(&graph->untraced.calls[i].gap, ns[KP_COST_PROBE_RECORD]);
        if (launches_graph(call) &&
            (call->level >= KP_LEVEL_TIMED || is_timed_whole(timeline, call)))
            remove_graph_timing(&graph->untraced, timeline, i, ns, scale);
        else if (call->level >= KP_LEVEL_RESTING)
            remove_cupti(&graph->untraced, timeline, i,
                         kp_is_between_windows(call) ? &probe.resting : &probe.timed);
    }
    remove_cache_refills(&graph->untraced, timeline, &probe, probe.timed.launch,
                         probe.resting.launch);
    if (window->resting.count)
        probe.resting_factor = kp_fit_to_neighbours(graph, window, &resting);
    return probe;
}
