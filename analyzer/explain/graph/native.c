#include "analyzer/explain/graph/native.h"

#include "analyzer/explain/host/scalars.h"

static void plan_native_call(struct kp_plan *plan, const struct kp_graph *graph, uint32_t index,
                             uint8_t role, const struct kp_costs *costs)
{
    const struct kp_call *call = &graph->timeline->calls.items[index];
    struct kp_call_delays *delays = &plan->calls[index];
    bool kept = kp_submits(call) && !kp_is_scalar_role(role) && role != KP_ROLE_ARGUMENTS;
    if (!kept) {
        kp_remove_call(plan, graph->timeline, index);
    } else if (!graph->calls[index].blocking && call->category != KP_GRAPH_LAUNCH) {
        delays->lead = KP_MIN(delays->lead, costs->ns[KP_COST_LAUNCH]);
        delays->tail = 0;
    }
    delays->gap = 0;
    delays->sleeps = false;
}

void kp_plan_native(struct kp_plan *plan, const struct kp_graph *graph,
                    const struct kp_window *window, const uint8_t *roles,
                    const struct kp_costs *costs)
{
    KP_EACH (step, window->steps) {
        uint32_t last_wait = KP_NONE, last_flush = KP_NONE;
        for (uint32_t i = step->first; i < step->end; i++) {
            if (graph->calls[i].blocking && graph->calls[i].awaited.count)
                last_wait = i;
            if (graph->timeline->calls.items[i].category == KP_FLUSH &&
                graph->order_starts[i + 1] > graph->order_starts[i])
                last_flush = i;
            plan_native_call(plan, graph, i, roles[i], costs);
        }
        if (last_flush != KP_NONE) {
            plan->calls[last_flush].lead = graph->untraced.calls[last_flush].lead;
            plan->calls[last_flush].tail = graph->untraced.calls[last_flush].tail;
        }
        plan->calls[step->first].gap =
            KP_MIN(step->skipped, graph->untraced.calls[step->first].gap);
        if (last_wait != KP_NONE && !plan->calls[last_wait].waits)
            plan->calls[last_wait] = (struct kp_call_delays){
                .lead = costs->ns[KP_COST_SYNC], .wake = graph->usual_wake, .waits = true};
    }
}

void kp_plan_native_graph(struct kp_plan *plan, const struct kp_graph *graph,
                          const struct kp_window *window, const struct kp_costs *costs)
{
    KP_EACH (step, window->steps) {
        bool launched = false;
        for (uint32_t i = step->first; i < step->end; i++) {
            const struct kp_call *call = &graph->timeline->calls.items[i];
            if (!kp_submits(call) || !plan->calls[i].lead || graph->calls[i].blocking ||
                call->category == KP_GRAPH_LAUNCH)
                continue;
            plan->calls[i].lead = launched ? 0 : costs->ns[KP_COST_GRAPH_LAUNCH];
            launched = true;
            KP_EACH_OPERATION (at, graph->timeline, call) {
                struct kp_operation_delays *node = &plan->operations[at];
                node->latency = KP_MIN(node->latency, graph->usual_latency);
                node->gap = KP_MIN(node->gap, costs->ns[KP_COST_GRAPH_GAP]);
            }
        }
    }
}
