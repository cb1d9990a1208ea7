#include "analyzer/explain/explanation.h"

#include "analyzer/explain/graph/busy.h"
#include "analyzer/explain/graph/native.h"
#include "analyzer/util/text.h"

#include <math.h>

/* Past this, the model does not describe the run well enough to predict from. */
static const double largest_replay_error = 0.1;

enum {
    /* Work outside the loop is mentioned from this share of that inside it: a quarter of all. */
    OTHER_PHASES_DIVISOR = 3,
    FEWEST_OTHER_LAUNCHES = 100, /* setting up takes some in any program */
};

static bool has_all_device_times(const struct kp_timeline *timeline, const struct kp_window *window)
{
    KP_EACH_CALL (index, window)
        if (kp_is_untimed_work(&timeline->calls.items[index]))
            return false;
    return kp_has_device_times(timeline);
}

static void warn_of_defaults(struct kp_timeline *timeline, const struct kp_costs *costs)
{
    bool timed = kp_has_device_times(timeline);
    if (timed && costs->timing == KP_BY_STAMPS)
        kp_add_warning(timeline, "event-times",
                       "this driver's events make kernels and copies look about 3 µs longer; the "
                       "ledger allows for that unless the program profiles them itself");
    if (timed && costs->timing == KP_BY_UNKNOWN_EVENTS)
        kp_add_warning(timeline, "event-times",
                       "what profiling costs on this OpenCL driver is not known, so `probe` may be "
                       "too small; compare the step with one in host mode");
    if (costs->timing != KP_BY_CUPTI ||
        costs->source[timed ? KP_COST_PROBE_LAUNCH : KP_COST_PROBE_RECORD] != KP_FROM_DEFAULT)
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
static void warn_of_other_phases(struct kp_timeline *timeline, const struct kp_window *window,
                                 const struct kp_totals *totals)
{
    double launches[2] = {0}, timed[2] = {0}, device_ns[2] = {0}; /* inside the loop, and outside */
    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        bool outside = i < window->loop_first || i >= window->loop_end;
        if (call->category == KP_LAUNCH && kp_took_effect(call)) {
            launches[outside]++;
            timed[outside] += !kp_is_between_windows(call);
        }
    }
    KP_EACH (operation, timeline->operations) {
        uint32_t call = kp_submitter(timeline, operation);
        bool outside = call < window->loop_first || call >= window->loop_end;
        if (operation->kind == KP_OPERATION_KERNEL || operation->kind == KP_OPERATION_GRAPH)
            device_ns[outside] += (double)(operation->end - operation->start) *
                                  (timed[outside] ? launches[outside] / timed[outside] : 1);
    }
    /* Excerpts show what one step does; the totals show what is left. */
    if (timeline->survey) {
        double unseen = (double)window->steady_steps / (double)window->all_steps.count;
        launches[0] *= unseen;
        device_ns[0] *= unseen;
        launches[1] = fmax((double)totals->counts.launches - launches[0], 0);
        device_ns[1] = fmax((double)totals->kernel_ns - device_ns[0], 0);
    }
    /* Kernel time counts once it is large beside the loop, not merely beside tiny kernels. */
    bool by_time = device_ns[1] * OTHER_PHASES_DIVISOR >=
                   (double)(window->sampled ? window->extent_ns : window->duration);
    const double *amounts = by_time ? device_ns : launches;
    if (by_time ? device_ns[1] > 0
                : launches[1] >= FEWEST_OTHER_LAUNCHES &&
                      launches[1] * OTHER_PHASES_DIVISOR >= launches[0])
        kp_add_warning(timeline, "other-phases",
                       "%.0f%% of the %s outside this loop; explain another with --loop, or the "
                       "rest with --whole",
                       100 * amounts[1] / (amounts[0] + amounts[1]),
                       by_time ? "kernel time lies" : "launches lie");
}

/* Replays the window as recorded, and says whether that is close enough to predict from. */
static bool check_model(struct kp_explanation *explanation, struct kp_timeline *timeline,
                        struct kp_schedule *from_rest)
{
    const struct kp_window *window = &explanation->window;
    explanation->replayed_ns = kp_replay(from_rest, &from_rest->graph->measured)->duration;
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

static void account(struct kp_explanation *explanation, const struct kp_books *books,
                    struct kp_pool *pool)
{
    const struct kp_window *window = &explanation->window;
    const struct kp_step *untraced = kp_keep_books(&explanation->ledger, books, window, pool);
    /* Steps between the windows count too, since a sample is at the mercy of the run's drift. */
    if (!window->unbounded && !explanation->foreign)
        explanation->untraced_step_ns =
            kp_median_step(window, untraced, explanation->probe.resting_factor);
    kp_split_path(&explanation->program, &explanation->ledger, books->gaps, pool);
    explanation->shares = kp_shares_of(&explanation->ledger, window);
    explanation->verdict = kp_judge(&explanation->ledger, window);
}

static void measure_busy_time(struct kp_explanation *explanation, const struct kp_graph *graph,
                              struct kp_pool *pool)
{
    const struct kp_timeline *timeline = graph->timeline;
    explanation->busy_ns = kp_busy_time(graph, &explanation->window, KP_NONE);
    explanation->busy_by_device = KP_NEW(pool, int64_t, timeline->devices.count);
    for (size_t i = 0; i < timeline->devices.count; i++)
        explanation->busy_by_device[i] =
            kp_busy_time(graph, &explanation->window, timeline->devices.items[i].ordinal);
}

static void predict(struct kp_explanation *explanation, struct kp_timeline *timeline,
                    const struct kp_census *census, const struct kp_graph *graph,
                    struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    const struct kp_window *window = &explanation->window;
    struct kp_schedule schedule = kp_schedule_from_rest(graph, window, &scratch);
    struct kp_inquiry inquiry = {timeline,
                                 census->sites,
                                 census->roles,
                                 census->interruptions,
                                 census->gaps,
                                 graph,
                                 window,
                                 &explanation->ledger,
                                 &explanation->costs,
                                 explanation->verdict,
                                 .plan = kp_new_plan(timeline, &scratch),
                                 .schedule = &schedule,
                                 .findings = &explanation->findings,
                                 .pool = pool};
    bool timed = has_all_device_times(timeline, window);
    if (timed)
        measure_busy_time(explanation, graph, pool);
    struct kp_baseline untraced = {KP_NEW(&scratch, int64_t, window->steps.count), 0};
    if (check_model(explanation, timeline, &schedule) && timed) {
        untraced.duration = kp_replay(&schedule, &graph->untraced)->duration;
        for (size_t i = 0; i < window->steps.count; i++)
            untraced.steps[i] = kp_step_length(&schedule.steps[i]);
        inquiry.untraced = &untraced;

        kp_copy_plan(&inquiry.plan, &graph->untraced, timeline);
        kp_plan_native(&inquiry.plan, graph, window, census->roles, &explanation->costs);
        explanation->native_step_ns = kp_median_replayed_step(kp_replay(&schedule, &inquiry.plan));
        kp_plan_native_graph(&inquiry.plan, graph, window, &explanation->costs);
        explanation->graph_step_ns =
            KP_MIN(kp_median_replayed_step(kp_replay(&schedule, &inquiry.plan)),
                   explanation->native_step_ns);
    }
    kp_find_fixes(&inquiry);
}

bool kp_explain(struct kp_explanation *explanation, struct kp_timeline *timeline,
                const struct kp_census *census, const struct kp_window_choice *choice,
                struct kp_pool *pool)
{
    *explanation = (struct kp_explanation){
        .verdict = kp_did_nothing(timeline) ? KP_NO_GPU_WORK : KP_VERDICT_UNKNOWN,
        .foreign = timeline->tool,
        .busy_ns = KP_UNKNOWN,
        .replayed_ns = KP_UNKNOWN,
        .untraced_step_ns = KP_UNKNOWN,
        .native_step_ns = KP_UNKNOWN,
        .graph_step_ns = KP_UNKNOWN,
    };
    struct kp_costs *costs = &explanation->costs;
    struct kp_window *window = &explanation->window;
    kp_find_costs(costs, timeline);
    if (!kp_has_gpu_work(timeline))
        return true;
    if (!kp_find_window(window, timeline, &census->steps, choice, pool))
        return false;
    if (!window->steps.count)
        return true;
    kp_weigh_steps(window, timeline, census->paces);
    kp_pool_gaps(census->gaps, window);

    KP_SCRATCH(scratch);
    struct kp_graph graph;
    kp_build_graph(&graph, timeline, census->gaps, census->roles, costs, &scratch);
    if (!timeline->tool)
        warn_of_defaults(timeline, costs);
    if (window->between_windows)
        kp_add_warning(timeline, "untimed-loop",
                       "no step of this loop fell in a timed window; record again with "
                       "KPROBE_TIMED_PERCENT=5, for regular windows, or with --mode full");
    explanation->probe = kp_remove_probe(&graph, window, costs);
    const struct kp_books books = {&graph, census->sites, census->roles, costs, census->gaps};
    account(explanation, &books, pool);
    if (window->loop_end && !choice->range)
        warn_of_other_phases(timeline, window, census->totals);
    predict(explanation, timeline, census, &graph, pool);
    kp_explain_tail(&explanation->tail, &books, window, pool);
    kp_survey_loops(explanation, &books, &census->steps, pool);
    return true;
}
