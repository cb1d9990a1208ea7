/* Which of a loop's first steps are not yet steady. */
#include "analyzer/explain/loops/window.h"

#include "analyzer/explain/loops/loops.h"

#include <string.h>

/* However long the loop, warm-up is over once both of these have passed. */
enum {
    LONGEST_WARM_UP_STEPS = 100,
    LONGEST_WARM_UP_NS = 1000 * 1000 * 1000,
};

enum {
    PAUSE_FACTOR = 10, /* times the median: such a step is still compiling or allocating */
    SLOW_DIVISOR = 4,  /* a step that exceeds the median by this share is not yet warm */
};

static bool loads_code(const struct kp_call *call)
{
    return call->category == KP_LOAD;
}

/* Between the windows, graphs are still timed. */
static bool is_left_untimed(const struct kp_call *call)
{
    return kp_is_between_windows(call) && kp_is_untimed_work(call);
}

/* How many of the first steps were timed, if no later one was; else all of them. */
static size_t count_lone_window(const kp_steps *steps, const struct kp_timeline *timeline)
{
    size_t timed = 0;
    while (timed < steps->count && !kp_any_call(timeline, &steps->items[timed], is_left_untimed))
        timed++;
    for (size_t i = timed; i < steps->count; i++)
        if (!kp_any_call(timeline, &steps->items[i], is_left_untimed))
            return steps->count;
    return timed ? timed : steps->count;
}

/* Excerpts favour the timed windows, so among them only the other steps speak for the run. */
static int64_t usual_length(kp_steps steps, const struct kp_timeline *timeline)
{
    kp_samples resting = {0};
    KP_EACH (step, steps)
        if (timeline->survey && kp_any_call(timeline, step, is_left_untimed))
            KP_PUSH(resting, kp_step_length(step));
    return resting.count ? kp_median_of(&resting) : kp_median_length(&steps);
}

/* Recording migrations slows them. Returns how many steps began before it ended, if enough timed
 * ones are left. */
static size_t count_watched(const struct kp_step *steps, size_t count,
                            const struct kp_timeline *timeline)
{
    if (timeline->tool || !timeline->migrations.count)
        return 0;
    int64_t end = timeline->migrations.items[timeline->migrations.count - 1].end;
    size_t watched = 0;
    while (watched < count && steps[watched].start < end)
        watched++;
    return watched + KP_FEWEST_STEPS <= count ? watched : 0;
}

/* Warm-up ends with the last early step that pauses or loads code (unless most steps load code),
 * and the slow steps that follow it. Steps that a profiler marked come after its own warm-up.
 *
 * Timing slows a step. So those of a loop's only window are judged among themselves, and being slow
 * never costs more than half of them. */
void kp_drop_warm_up(struct kp_window *window, const struct kp_timeline *timeline, bool marked)
{
    const struct kp_step *steps = window->steps.items;
    size_t count = window->steps.count, alike = count_lone_window(&window->steps, timeline);
    size_t loading = 0, loaded = 0, dropped = 0;
    int64_t median = usual_length((kp_steps){window->steps.items, alike}, timeline);
    for (size_t i = 0; i < count; i++)
        loading += kp_any_call(timeline, &steps[i], loads_code);
    for (size_t i = 0;
         i < KP_MIN(KP_MAX(count / KP_WARM_UP_DIVISOR, 2), count) &&
         (i < LONGEST_WARM_UP_STEPS || steps[i].start - steps[0].start < LONGEST_WARM_UP_NS);
         i++)
        if (i < alike && !marked && loading * 2 <= count &&
            kp_any_call(timeline, &steps[i], loads_code))
            dropped = loaded = i + 1;
        else if (i < KP_MAX(alike / 2, 2) && kp_step_length(&steps[i]) / PAUSE_FACTOR > median)
            dropped = i + 1;
    while (!marked && dropped < count &&
           kp_step_length(&steps[dropped]) > median + median / SLOW_DIVISOR)
        dropped++;
    dropped = KP_MIN(KP_MAX(KP_MIN(dropped, alike / 2), loaded), count / 2);
    dropped = KP_MAX(dropped, count_watched(steps, alike, timeline));
    window->steps.count -= dropped;
    memmove(window->steps.items, steps + dropped, window->steps.count * sizeof *steps);
}
