#include "analyzer/explain/graph/graph.h"

#include <string.h>

struct kp_plan kp_new_plan(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    return (struct kp_plan){KP_NEW(pool, struct kp_call_delays, timeline->calls.count),
                            KP_NEW(pool, struct kp_operation_delays, timeline->operations.count)};
}

void kp_copy_plan(struct kp_plan *to, const struct kp_plan *from,
                  const struct kp_timeline *timeline)
{
    memcpy(to->calls, from->calls, timeline->calls.count * sizeof *to->calls);
    memcpy(to->operations, from->operations, timeline->operations.count * sizeof *to->operations);
}

/* A counting sort, which keeps each call's operations in the order in which they started. */
static void order_operations(struct kp_graph *graph)
{
    const struct kp_timeline *timeline = graph->timeline;
    uint32_t *next = graph->order_starts + 1;
    for (uint32_t i = 0; i < timeline->operations.count; i++) {
        graph->operations[i].submitter = kp_submitter(timeline, &timeline->operations.items[i]);
        next[graph->operations[i].submitter + 1]++;
    }
    for (size_t i = 0; i < timeline->calls.count; i++)
        next[i + 1] += next[i];
    for (uint32_t i = 0; i < timeline->operations.count; i++)
        graph->order[next[graph->operations[i].submitter]++] = i;
}

void kp_build_graph(struct kp_graph *graph, const struct kp_timeline *timeline,
                    const struct kp_gaps *gaps, const uint8_t *roles, const struct kp_costs *costs,
                    struct kp_pool *pool)
{
    *graph = (struct kp_graph){
        .timeline = timeline,
        .gaps = gaps,
        .calls = KP_NEW(pool, struct kp_call_node, timeline->calls.count),
        .operations = KP_NEW(pool, struct kp_operation_node, timeline->operations.count),
        .order = KP_NEW(pool, uint32_t, timeline->operations.count),
        .order_starts = KP_NEW(pool, uint32_t, timeline->calls.count + 2),
        .measured = kp_new_plan(timeline, pool),
        .untraced = kp_new_plan(timeline, pool),
    };
    order_operations(graph);
    kp_link_threads(graph);
    kp_link_streams(graph, roles, costs);
    kp_link_holds(graph);
    kp_pool_adopt(pool, graph->links.items);
    kp_measure_delays(graph, costs);
}
