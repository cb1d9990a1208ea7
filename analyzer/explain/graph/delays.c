/* Puts the recorded times on the graph's edges, splitting each blocking call into its own cost and
 * its waiting. */
#include "analyzer/explain/graph/graph.h"

#include "analyzer/util/spread.h"

enum {
    FEWEST_SAMPLES = 5 /* the median of fewer could be a first, cold call */
};

/* What the edges that did not decide a moment are assumed to take. */
struct usual {
    int64_t launch, latency, gap, wake, copy_lead;
};

static uint32_t latest_of(const struct kp_graph *graph, struct kp_links links)
{
    const struct kp_operation *operations = graph->timeline->operations.items;
    uint32_t latest = KP_NONE;
    KP_EACH_LINK (link, graph, links)
        if (latest == KP_NONE || operations[link].end > operations[latest].end)
            latest = link;
    return latest;
}

static int64_t finish_of(const struct kp_graph *graph, uint32_t operation)
{
    return operation == KP_NONE ? 0 : graph->timeline->operations.items[operation].end;
}

static int64_t median_or(kp_samples *samples, int64_t fallback)
{
    size_t count = samples->count;
    int64_t median = kp_median_of(samples);
    return count >= FEWEST_SAMPLES ? KP_MAX(median, 0) : fallback;
}

static struct usual find_usual(const struct kp_graph *graph, const struct kp_costs *costs)
{
    const struct kp_timeline *timeline = graph->timeline;
    kp_samples launches = {0}, latencies = {0}, gaps = {0}, wakes = {0};
    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        int64_t awaited = finish_of(graph, latest_of(graph, graph->calls[i].awaited));
        if (kp_is_sync(call) && awaited > call->start)
            KP_PUSH(wakes, call->end - awaited);
        if (call->category != KP_LAUNCH || call->operation == KP_NONE)
            continue;
        if (!graph->calls[i].throttled)
            KP_PUSH(launches, call->end - call->start);
        int64_t start = timeline->operations.items[call->operation].start;
        int64_t ready =
            finish_of(graph, latest_of(graph, graph->operations[call->operation].ahead));
        if (graph->operations[call->operation].hold)
            continue;
        if (ready <= call->start)
            KP_PUSH(latencies, start - call->end);
        else if (ready > call->end + costs->ns[KP_COST_ROUND_TRIP])
            KP_PUSH(gaps, start - ready);
    }
    const int64_t *ns = costs->ns;
    int64_t in_flight = KP_MAX(ns[KP_COST_ROUND_TRIP] - ns[KP_COST_LAUNCH], 0);
    struct usual usual = {
        .launch = median_or(&launches, ns[KP_COST_LAUNCH] + ns[KP_COST_PROBE_LAUNCH]),
        .latency = median_or(&latencies, in_flight / 2),
        .gap = median_or(&gaps, ns[KP_COST_KERNEL_GAP] + ns[KP_COST_PROBE_KERNEL_GAP]),
        .wake = median_or(&wakes, in_flight / 2),
    };
    usual.copy_lead = usual.launch + usual.latency;
    return usual;
}

static void measure_gap(struct kp_graph *graph, uint32_t index)
{
    const struct kp_call_node *node = &graph->calls[index];
    struct kp_call_delays *delays = &graph->measured.calls[index];
    delays->sleeps = node->slept_on != KP_NONE;
    if (node->after != KP_NONE)
        delays->gap =
            node->entry - (delays->sleeps ? finish_of(graph, node->slept_on)
                                          : graph->timeline->calls.items[node->after].end);
}

static void measure_call(struct kp_graph *graph, uint32_t index, const struct usual *usual)
{
    const struct kp_call *call = &graph->timeline->calls.items[index];
    const struct kp_operation *own =
        call->operation == KP_NONE ? NULL : &graph->timeline->operations.items[call->operation];
    struct kp_call_node *node = &graph->calls[index];
    struct kp_call_delays *delays = &graph->measured.calls[index];
    uint32_t awaited = latest_of(graph, node->awaited);
    int64_t duration = call->end - node->entry, finish = finish_of(graph, awaited);
    bool waited = finish > node->entry;

    delays->waits = awaited != KP_NONE;
    delays->waits_own = node->blocking && own && own->end <= call->end;
    if (delays->waits_own) {
        /* A blocking copy: its set-up overlaps whatever it waits for. */
        int64_t until_start = KP_MAX(own->start - node->entry, 0);
        delays->lead = waited ? KP_MIN(until_start, usual->copy_lead) : until_start;
        delays->wake = call->end - KP_MAX(own->end, finish);
        node->held_by = own->end >= finish ? call->operation : awaited;
        return;
    }
    int64_t cost = duration;
    if (waited) {
        delays->wake = call->end - finish;
        cost = KP_MIN(node->throttled ? usual->launch : KP_MAX(delays->wake, 0), duration);
        node->held_by = awaited;
    } else if (delays->waits) {
        delays->wake =
            KP_MIN(node->throttled ? 0 : KP_MAX(duration, usual->wake), call->end - finish);
    }
    /* What is submitted after a wait cannot have been submitted before it. */
    int64_t until_start = own ? KP_MAX(own->start - node->entry, 0) : cost;
    delays->lead = KP_MIN(cost, until_start);
    if (own && node->blocking && waited)
        delays->lead = KP_MIN(delays->lead, usual->copy_lead);
    delays->tail = cost - delays->lead;
}

static void measure_operation(struct kp_graph *graph, uint32_t index, const struct usual *usual)
{
    const struct kp_operation *operation = &graph->timeline->operations.items[index];
    struct kp_operation_node *node = &graph->operations[index];
    struct kp_operation_delays *delays = &graph->measured.operations[index];
    int64_t submit =
        graph->calls[node->submitter].entry + graph->measured.calls[node->submitter].lead;
    uint32_t ahead = latest_of(graph, node->ahead);
    int64_t ready = finish_of(graph, ahead);
    bool follows_sibling =
        ahead != KP_NONE && graph->operations[ahead].submitter == node->submitter;

    int64_t released = operation->start - node->hold;
    *delays = (struct kp_operation_delays){released - submit, released - ready,
                                           operation->end - operation->start};
    bool queued =
        ahead != KP_NONE && (operation->call == KP_NONE || follows_sibling ||
                             (ready > submit && ready + usual->gap >= submit + usual->latency));
    node->held_by = queued ? ahead : KP_NONE;
    if (queued)
        delays->latency = KP_MIN(delays->latency, usual->latency);
    else
        delays->gap = KP_MIN(delays->gap, usual->gap);
}

void kp_measure_delays(struct kp_graph *graph, const struct kp_costs *costs)
{
    struct usual usual = find_usual(graph, costs);
    graph->usual_launch = usual.launch;
    graph->usual_latency = usual.latency;
    graph->usual_wake = usual.wake;
    for (uint32_t i = 0; i < graph->timeline->calls.count; i++)
        if (!graph->calls[i].merged) {
            measure_gap(graph, i);
            measure_call(graph, i, &usual);
        }
    for (uint32_t i = 0; i < graph->timeline->operations.count; i++)
        measure_operation(graph, i, &usual);
}
