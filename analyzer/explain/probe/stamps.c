/* What profiling adds to an OpenCL command on NVIDIA's driver. The driver submits a time stamp on
 * either side of the command, which lengthens the call and the reported duration. A queue with
 * profiling stamps every copy, so windows cannot show that cost. */
#include "analyzer/explain/probe/probe.h"

/* Nanoseconds on the machine of the default costs, which give those of a plain launch. */
enum {
    IN_LAUNCH_WITH_EVENT = 4800, /* the program pays for its own event in any case */
    IN_COPY = 8000,
    AROUND_BLOCKING_COPY = 2300, /* on each side of it */
    IN_DURATION = 3400,
};

/* A slower host shows in its launch calls. */
static int64_t cost_in_call(const struct kp_graph *graph, const struct kp_call *call,
                            const int64_t *ns)
{
    int64_t cost = call->flags & KP_BLOCKING     ? AROUND_BLOCKING_COPY
                   : call->category != KP_LAUNCH ? IN_COPY
                   : kp_signalled_event(call)    ? IN_LAUNCH_WITH_EVENT
                                                 : ns[KP_COST_PROBE_LAUNCH];
    int64_t expected = ns[KP_COST_LAUNCH] + ns[KP_COST_PROBE_LAUNCH];
    return call->flags & KP_STAMPED
               ? cost * KP_MIN(graph->usual_launch, KP_MOST_COST_SCALE * expected) / expected
               : 0;
}

/* With `keep_resting`, leaves the stamps that a command would have between the windows too. */
static void remove_stamps(struct kp_plan *plan, const struct kp_graph *graph, const int64_t *ns,
                          bool keep_resting)
{
    const struct kp_timeline *timeline = graph->timeline;
    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        struct kp_call_delays *delays = &plan->calls[i];
        int64_t inside = cost_in_call(graph, call, ns), tail = delays->tail;
        if (!inside || (keep_resting && (call->category != KP_LAUNCH || kp_signalled_event(call))))
            continue;
        /* The first stamp starts the operation early, so most of the cost comes after its start. */
        delays->tail = kp_less_typical(tail, inside);
        delays->lead = kp_less_typical(delays->lead, inside - (tail - delays->tail));
        if (delays->waits_own)
            delays->wake = kp_less_typical(delays->wake, inside);
        KP_EACH_OPERATION (at, timeline, call) {
            struct kp_operation_delays *operation = &plan->operations[at];
            if (delays->waits_own)
                operation->gap = kp_less_typical(operation->gap, inside);
            else
                operation->duration = kp_less_typical(operation->duration, IN_DURATION);
        }
    }
}

struct kp_probe kp_remove_stamps(struct kp_graph *graph, const struct kp_window *window,
                                 const struct kp_costs *costs)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = graph->timeline;
    struct kp_plan resting = kp_new_plan(timeline, &scratch);
    kp_copy_plan(&resting, &graph->untraced, timeline);
    remove_stamps(&resting, graph, costs->ns, true);
    remove_stamps(&graph->untraced, graph, costs->ns, false);

    struct kp_probe probe = {.resting_factor = 1};
    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        int64_t *gap = &graph->untraced.calls[i].gap;
        *gap = kp_less_typical(*gap, costs->ns[KP_COST_PROBE_RECORD]);
        if (call->category == KP_LAUNCH && kp_took_effect(call))
            (kp_is_between_windows(call) ? &probe.resting : &probe.timed)->launch =
                cost_in_call(graph, call, costs->ns);
    }
    if (window->resting.count)
        probe.resting_factor = kp_fit_to_neighbours(graph, window, &resting);
    return probe;
}
