#include "analyzer/explain/native/native.h"

#include "analyzer/explain/native/order.h"

const char *const kp_check_names[] = {"identical", "varies", "different", "unchecked"};

static const struct kp_step_times unknown = {KP_UNKNOWN, KP_UNKNOWN, KP_UNKNOWN};

/* Consumes the samples. */
static struct kp_step_times times_of(kp_samples *samples, double scale)
{
    if (!samples->count)
        return unknown;
    kp_sort_samples(samples);
    size_t count = samples->count;
    size_t middle = count / 2, tenth = count / 10;
    struct kp_step_times times = {llround(scale * (double)samples->items[middle]),
                                  llround(scale * (double)samples->items[tenth]),
                                  llround(scale * (double)samples->items[count - 1 - tenth])};
    free(samples->items);
    return times;
}

static int64_t work_of(const struct kp_timeline *timeline, const struct kp_step *step)
{
    int64_t count = 0;
    for (uint32_t index = step->first; index < step->end; index++)
        count += kp_submits(&timeline->calls.items[index]);
    return KP_MAX(count, 1);
}

static double usual_work(const struct kp_timeline *timeline, kp_steps steps)
{
    kp_samples counts = {0};
    KP_EACH (step, steps)
        KP_PUSH(counts, work_of(timeline, step));
    return (double)kp_median_of(&counts);
}

/* A solver's steps differ in size, and the first run's times are from others than those captured.
 * So each is scaled to as many operations as those have. */
static int64_t to_scale(int64_t time, double work, double captured_work)
{
    return time == KP_UNKNOWN ? time : llround((double)time * captured_work / work);
}

/* Steps that do not wait end in bursts, so they are timed in runs, as the twin's are. */
static struct kp_step_times time_program(const struct kp_native *native, double work)
{
    const struct kp_explanation *explanation = &native->analysis->explanation;
    const struct kp_window *window = &explanation->window;
    const kp_steps *steps =
        window->resting.count > window->steps.count ? &window->resting : &window->steps;
    int64_t median = kp_median_length(steps), sum = 0;
    if (explanation->untraced_step_ns == KP_UNKNOWN || !median)
        return unknown;
    size_t run = native->twin.paced ? 1 : KP_MIN(KP_MAX(native->twin.steps, 2) - 1, steps->count);
    kp_samples lengths = {0};
    for (size_t i = 0; i < steps->count; i++) {
        const struct kp_step *step = &steps->items[i];
        sum +=
            to_scale(kp_step_length(step), (double)work_of(native->analysis->timeline, step), work);
        if ((i + 1) % run == 0) {
            KP_PUSH(lengths, sum / (int64_t)run);
            sum = 0;
        }
    }
    return times_of(&lengths, (double)explanation->untraced_step_ns / (double)median);
}

static int compare_stretches(const void *left, const void *right)
{
    return KP_ORDER(((const struct kp_stretch *)left)->start,
                    ((const struct kp_stretch *)right)->start);
}

/* Kernels that overlap count once. */
static struct kp_step_times time_kernels(const struct kp_analysis *analysis, double work)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = analysis->timeline;
    if (analysis->explanation.busy_ns == KP_UNKNOWN)
        return unknown;
    kp_samples lengths = {0};
    kp_stretches kernels = {0};
    KP_EACH (step, analysis->explanation.window.steps) {
        kernels.count = 0;
        for (uint32_t index = step->first; index < step->end; index++)
            KP_EACH_OPERATION (at, timeline, &timeline->calls.items[index]) {
                const struct kp_operation *operation = &timeline->operations.items[at];
                if (operation->kind == KP_OPERATION_KERNEL || operation->kind == KP_OPERATION_GRAPH)
                    KP_PUSH_IN(&scratch, kernels,
                               (struct kp_stretch){operation->start, operation->end});
            }
        KP_SORT(kernels, compare_stretches);
        int64_t busy = 0, until = INT64_MIN;
        KP_EACH (kernel, kernels) {
            busy += KP_MAX(kernel->end - KP_MAX(kernel->start, until), 0);
            until = KP_MAX(until, kernel->end);
        }
        KP_PUSH(lengths, to_scale(busy, (double)work_of(timeline, step), work));
    }
    return times_of(&lengths, 1);
}

void kp_build_ladder(struct kp_native *native, struct kp_pool *pool)
{
    static const char *const relevant[] = {"=uncalibrated", "=no-device-times", "=untimed-loop",
                                           "=event-times", NULL};
    const struct kp_explanation *explanation = &native->analysis->explanation;
    const struct kp_timeline *timeline = native->analysis->timeline;
    double work = usual_work(timeline, kp_steps_to_capture(native->analysis)),
           modelled = usual_work(timeline, explanation->window.steps);
    bool claims = native->twin.check != KP_TWIN_DIFFERENT;
    for (int i = 0; i < KP_LADDER_RUNGS; i++) {
        native->ladder[i] = unknown;
        native->estimates[i] = KP_UNKNOWN;
    }
    native->ladder[KP_LADDER_PROGRAM] = time_program(native, work);
    for (int i = 0; i < KP_RUNGS; i++)
        if (native->twin.rungs[i].median)
            native->ladder[KP_LADDER_TWIN + i] = native->twin.rungs[i];
    if (claims) {
        native->ladder[KP_LADDER_KERNELS] = time_kernels(native->analysis, work);
        native->estimates[KP_LADDER_TWIN + KP_RUNG_NATIVE] =
            to_scale(explanation->native_step_ns, modelled, work);
    }
    if (native->twin.rungs[KP_RUNG_GRAPH].median)
        native->estimates[KP_LADDER_TWIN + KP_RUNG_GRAPH] =
            to_scale(explanation->graph_step_ns, modelled, work);
    KP_EACH (warning, timeline->warnings)
        if (kp_contains_any(warning->kind, relevant))
            KP_PUSH_IN(pool, native->warnings, *warning);
}
