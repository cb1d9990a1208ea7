/* Takes what recording added off the edges that it lengthened. */
#include "analyzer/explain/graph.h"

/* Returns what could not be taken. */
static int64_t shorten(int64_t *delay, int64_t amount, int64_t limit)
{
    int64_t taken = KP_MAX(KP_MIN(amount, limit), 0);
    *delay -= taken;
    return amount - taken;
}

/* Calibrated costs are typical, not exact, so they never take more than most of a delay. */
static int64_t shorten_typically(int64_t *delay, int64_t amount)
{
    return shorten(delay, amount, *delay / 4 * 3);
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

static void remove_device_timing(struct kp_graph *graph, uint32_t index, const int64_t *ns,
                                 double scale)
{
    const struct kp_call *call = &graph->timeline->calls.items[index];
    struct kp_call_delays *delays = &graph->untraced.calls[index];
    int64_t inside = ns[KP_COST_PROBE_CALLBACK], waking = 0;
    if (call->category == KP_QUERY || call->category == KP_LOOKUP) {
        inside = 0;
    } else if (kp_is_sync(call)) {
        inside = ns[KP_COST_PROBE_SYNC];
        waking = ns[KP_COST_PROBE_ROUND_TRIP] - ns[KP_COST_PROBE_LAUNCH];
    } else if (kp_submits(call) && call->category == KP_GRAPH_LAUNCH) {
        inside = KP_MAX(count_operations(graph->timeline, call) * ns[KP_COST_PROBE_GRAPH_NODE],
                        ns[KP_COST_PROBE_LAUNCH]);
    } else if (kp_submits(call)) {
        inside = ns[call->category == KP_LAUNCH ? KP_COST_PROBE_LAUNCH : KP_COST_PROBE_COPY];
        waking = delays->waits_own ? ns[KP_COST_PROBE_READ] - inside : 0;
    }
    inside = (int64_t)((double)inside * scale);
    /* A graph launch is nearly all probe, so what it may lose is bounded by the bare cost. */
    if (call->category == KP_GRAPH_LAUNCH)
        shorten(&delays->tail,
                shorten(&delays->lead, inside, delays->lead - ns[KP_COST_GRAPH_LAUNCH]),
                delays->tail);
    else
        shorten_typically(&delays->tail, shorten_typically(&delays->lead, inside));
    shorten_typically(&delays->wake, waking);
}

void kp_remove_probe(struct kp_graph *graph, const struct kp_costs *costs)
{
    const struct kp_timeline *timeline = graph->timeline;
    kp_copy_plan(&graph->untraced, &graph->measured, timeline);
    if (timeline->tool || !kp_property(timeline, "kprobe"))
        return;
    remove_timed_work(graph);
    bool timed = kp_has_device_times(timeline);
    /* Whatever makes this program's launches slower than the calibration's, such as cold caches,
     * slows CUPTI's part of each call as well. */
    double scale = (double)graph->usual_launch /
                   (double)KP_MAX(costs->ns[KP_COST_LAUNCH] + costs->ns[KP_COST_PROBE_LAUNCH], 1);
    scale = KP_MIN(scale, 3);
    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        shorten_typically(&graph->untraced.calls[i].gap, costs->ns[KP_COST_PROBE_RECORD]);
        if (timed)
            remove_device_timing(graph, i, costs->ns, scale);
    }
    for (size_t i = 0; i < timeline->operations.count; i++)
        shorten_typically(&graph->untraced.operations[i].gap,
                          costs->ns[timeline->operations.items[i].flags & KP_IN_GRAPH
                                        ? KP_COST_PROBE_GRAPH_GAP
                                        : KP_COST_PROBE_KERNEL_GAP]);
}
