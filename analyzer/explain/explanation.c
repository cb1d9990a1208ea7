#include "analyzer/explain/explanation.h"

#include "analyzer/explain/replay.h"
#include "analyzer/explain/totals.h"
#include "analyzer/util/text.h"

#include <math.h>

/* Past this, the model does not describe the run well enough to predict from. */
static const double largest_replay_error = 0.1;

static bool has_all_device_times(const struct kp_timeline *timeline, const struct kp_window *window)
{
    KP_EACH_CALL (index, window)
        if (kp_is_untimed_launch(&timeline->calls.items[index]))
            return false;
    return kp_has_device_times(timeline);
}

static void warn_of_defaults(struct kp_timeline *timeline, const struct kp_costs *costs)
{
    bool timed = kp_has_device_times(timeline);
    if (costs->source[timed ? KP_COST_PROBE_LAUNCH : KP_COST_PROBE_RECORD] != KP_FROM_DEFAULT)
        return;
    KP_SCRATCH(scratch);
    const char *cause = "the machine was not calibrated", *setting = "";
    const char *cupti = kp_property(timeline, "cupti_path");
    if (costs->other_device) {
        cause = kp_format(&scratch, "the calibration is of another GPU (%s)", costs->other_device);
    } else if (costs->source[KP_COST_LAUNCH] != KP_FROM_DEFAULT && cupti) {
        cause = "the calibration found no CUPTI";
        setting = kp_format(&scratch, "KPROBE_CUPTI=%s ", kp_shell_word(&scratch, cupti));
    }
    kp_add_warning(timeline, "uncalibrated",
                   "%s, so kprobe's own cost and the predictions use default costs; run `%skprobe "
                   "calibrate` and record again",
                   cause, setting);
}

/* Only one loop is explained, so say when much of the program's work lies elsewhere. */
static void warn_of_other_phases(struct kp_timeline *timeline, const struct kp_window *window)
{
    double launches[2] = {0}, device_ns[2] = {0}; /* inside the loop, and outside */
    for (uint32_t i = 0; i < timeline->calls.count; i++)
        launches[i < window->loop_first || i >= window->loop_end] +=
            timeline->calls.items[i].category == KP_LAUNCH &&
            kp_took_effect(&timeline->calls.items[i]);
    KP_EACH (operation, timeline->operations) {
        uint32_t call = kp_submitter(timeline, operation);
        if (operation->kind == KP_OPERATION_KERNEL)
            device_ns[call < window->loop_first || call >= window->loop_end] +=
                (double)(operation->end - operation->start);
    }
    /* Kernel time counts once it is large beside the window, not merely beside tiny kernels. */
    bool by_time = device_ns[1] * 3 >= (double)window->duration;
    const double *amounts = by_time ? device_ns : launches;
    if (by_time ? device_ns[1] > 0 : launches[1] >= 100 && launches[1] * 3 >= launches[0])
        kp_add_warning(timeline, "other-phases",
                       "%.0f%% of the %s outside this loop; see the rest with --whole, or mark a "
                       "phase with NVTX and use --range",
                       100 * amounts[1] / (amounts[0] + amounts[1]),
                       by_time ? "kernel time lies" : "launches lie");
}

/* Replays the window as recorded, and says whether that is close enough to predict from. */
static bool check_model(struct kp_explanation *explanation, struct kp_timeline *timeline,
                        const struct kp_graph *graph)
{
    KP_SCRATCH(scratch);
    const struct kp_window *window = &explanation->window;
    explanation->replayed_ns =
        kp_replay_from_rest(graph, window, &graph->measured, &scratch).duration;
    double error = fabs((double)(explanation->replayed_ns - window->duration)) /
                   (double)KP_MAX(window->duration, 1);
    if (error > largest_replay_error)
        kp_add_warning(
            timeline, "replay-mismatch",
            "replaying the steps from rest misses their measured time by %.0f%%, so nothing "
            "is predicted; the device may have been working off an earlier backlog",
            100 * error);
    return error <= largest_replay_error;
}

static int64_t find_native_step(const struct kp_evidence *evidence)
{
    KP_SCRATCH(scratch);
    struct kp_plan native = kp_new_plan(evidence->timeline, &scratch);
    kp_copy_plan(&native, &evidence->graph->untraced, evidence->timeline);
    kp_plan_native(&native, evidence->graph, evidence->window, evidence->roles, evidence->costs);
    return kp_replay_from_rest(evidence->graph, evidence->window, &native, &scratch).median_step;
}

static void account(struct kp_explanation *explanation, const struct kp_graph *graph,
                    const uint8_t *roles, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    const struct kp_window *window = &explanation->window;
    struct kp_schedule untraced = kp_replay_in_place(graph, window, &graph->untraced, &scratch);
    if (!window->unbounded && !graph->timeline->tool)
        explanation->untraced_step_ns = untraced.median_step;
    kp_write_ledger(&explanation->ledger, &untraced, window, roles, &explanation->costs, pool);
    explanation->shares = kp_shares_of(&explanation->ledger, window);
    explanation->verdict = kp_judge(&explanation->ledger, window);
}

bool kp_explain(struct kp_explanation *explanation, struct kp_timeline *timeline,
                const struct kp_sites *sites, const uint8_t *roles,
                const struct kp_window_choice *choice, struct kp_pool *pool)
{
    *explanation = (struct kp_explanation){
        .verdict =
            timeline->complete && !kp_has_gpu_work(timeline) ? KP_NO_GPU_WORK : KP_VERDICT_UNKNOWN,
        .busy_ns = KP_UNKNOWN,
        .replayed_ns = KP_UNKNOWN,
        .untraced_step_ns = KP_UNKNOWN,
        .native_step_ns = KP_UNKNOWN,
    };
    struct kp_costs *costs = &explanation->costs;
    struct kp_window *window = &explanation->window;
    kp_find_costs(costs, timeline);
    if (!kp_has_gpu_work(timeline))
        return true;
    if (!kp_find_window(window, timeline, roles, choice, pool))
        return false;
    if (!window->steps.count)
        return true;

    KP_SCRATCH(scratch);
    struct kp_graph graph;
    kp_build_graph(&graph, timeline, roles, costs, &scratch);
    account(explanation, &graph, roles, pool);
    if (!timeline->tool)
        warn_of_defaults(timeline, costs);
    if (window->loop_steps && !choice->range)
        warn_of_other_phases(timeline, window);

    struct kp_evidence evidence = {
        timeline, sites, roles, &graph, window, &explanation->ledger, costs, explanation->verdict,
        NULL};
    struct kp_schedule untraced;
    bool timed = has_all_device_times(timeline, window);
    if (timed)
        explanation->busy_ns = kp_busy_time(timeline, window);
    if (check_model(explanation, timeline, &graph) && timed) {
        untraced = kp_replay_from_rest(&graph, window, &graph.untraced, &scratch);
        evidence.untraced = &untraced;
        explanation->native_step_ns = find_native_step(&evidence);
    }
    kp_find_fixes(&explanation->findings, &evidence, pool);
    return true;
}
