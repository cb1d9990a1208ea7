#include "analyzer/explain/verdict.h"

#include "analyzer/explain/replay.h"
#include "analyzer/explain/scalars.h"

const char *const kp_verdict_names[KP_VERDICTS] = {
    "host-bound", "gpu-bound", "copy-bound", "mixed", "startup", "no-gpu-work", "unknown",
};

struct kp_shares kp_shares_of(const struct kp_ledger *ledger, const struct kp_window *window)
{
    double total = (double)KP_MAX(window->duration - ledger->ns[KP_ACCOUNT_PROBE], 1);
    return (struct kp_shares){
        .host = (double)kp_host_side(ledger) / total,
        .gpu = (double)(ledger->ns[KP_ACCOUNT_KERNEL] + ledger->queued_latency) / total,
        .copy = (double)ledger->ns[KP_ACCOUNT_COPY] / total,
        .unattributed = (double)ledger->ns[KP_ACCOUNT_UNATTRIBUTED] / total,
        .communication = (double)ledger->communication / total,
        .startup = (double)ledger->startup / total,
    };
}

enum kp_verdict kp_judge(const struct kp_ledger *ledger, const struct kp_window *window)
{
    struct kp_shares shares = kp_shares_of(ledger, window);
    if (!window->loop_steps && shares.startup >= 0.5)
        return KP_STARTUP;
    if (window->unbounded)
        return KP_VERDICT_UNKNOWN;

    /* Host work that ends in a real wait for untimed kernels may not be on the critical path. */
    double hidden = kp_host_side(ledger)
                        ? shares.host * (double)ledger->overlappable / (double)kp_host_side(ledger)
                        : 0;
    double doubt = shares.unattributed + hidden;
    const double sides[] = {[KP_HOST_BOUND] = shares.host - hidden,
                            [KP_GPU_BOUND] = shares.gpu,
                            [KP_COPY_BOUND] = shares.copy};
    enum kp_verdict verdict = KP_MIXED;
    for (enum kp_verdict side = 0; side < KP_COUNT(sides); side++) {
        if (sides[side] >= KP_DECISIVE_SHARE)
            return side;
        if (sides[side] + doubt >= KP_DECISIVE_SHARE)
            verdict = KP_VERDICT_UNKNOWN;
    }
    return verdict;
}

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
        uint32_t last_wait = KP_NONE;
        for (uint32_t i = step->first; i < step->end; i++) {
            if (graph->calls[i].blocking && graph->calls[i].awaited.count)
                last_wait = i;
            plan_native_call(plan, graph, i, roles[i], costs);
        }
        plan->calls[step->first].gap =
            KP_MIN(step->skipped, graph->untraced.calls[step->first].gap);
        if (last_wait != KP_NONE && !plan->calls[last_wait].waits)
            plan->calls[last_wait] = (struct kp_call_delays){
                .lead = costs->ns[KP_COST_SYNC], .wake = graph->usual_wake, .waits = true};
    }
}

int64_t kp_busy_time(const struct kp_graph *graph, const struct kp_window *window, uint32_t device)
{
    const struct kp_timeline *timeline = graph->timeline;
    int64_t busy = 0, counted_until = 0;
    size_t next = 0;
    KP_EACH (step, window->steps) {
        counted_until = KP_MAX(counted_until, step->start);
        for (; next < timeline->operations.count; next++) {
            const struct kp_operation *operation = &timeline->operations.items[next];
            if (device != KP_NONE && operation->device != device)
                continue;
            int64_t end = KP_MIN(operation->end, step->finish);
            int64_t start = operation->end - graph->untraced.operations[next].duration;
            busy += KP_MAX(end - KP_MAX(start, counted_until), 0);
            if (operation->start < step->finish)
                counted_until = KP_MAX(counted_until, end);
            if (operation->end > step->finish)
                break;
        }
    }
    return busy;
}
