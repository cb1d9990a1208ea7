#include "preload/twin/ladder.h"

#include "preload/base/clock.h"
#include "preload/core/ending.h"
#include "preload/core/level.h"
#include "preload/output/journal.h"
#include "preload/twin/channel.h"
#include "preload/twin/memory.h"
#include "preload/twin/script.h"
#include "preload/twin/twin.h"

#include <stdlib.h>

enum {
    FEWEST_ROUNDS = 7,
    MOST_ROUNDS = 300,
    TIMING_NS = 1500 * 1000 * 1000,
    MORE_RUNS = 3,        /* that may show the twin to vary */
    VARIATION_FACTOR = 3, /* one pair of runs may differ by so much more than another */
    TRACED_STEPS = 60,
};

struct rung {
    struct kp_twin_script script; /* empty if there is no such rung */
    struct {
        int64_t *items;
        size_t count;
    } samples;
};

static uint64_t *times;

static void run(const struct rung *rung, bool traced)
{
    kp_twin_tell(KP_TWIN_REPLAYING);
    uint64_t start = kp_now();
    kp_twin_restore();
    if (traced)
        kp_record_own_time(start);
    kp_twin_play(&rung->script, times, traced);
}

static void note(struct kp_twin_result *result, struct kp_twin_differences found, bool is_first)
{
    if (found.images[KP_IMAGE_PROGRAM] > result->differing_bytes)
        result->differing_bytes = found.images[KP_IMAGE_PROGRAM];
    if (!is_first && found.images[KP_IMAGE_TWIN] > result->varying_bytes)
        result->varying_bytes = found.images[KP_IMAGE_TWIN];
}

/* Only one rung against itself shows what chance does: another might differ by a fault. */
static enum kp_twin_check check(struct kp_twin_result *result, const struct rung *rungs)
{
    for (int i = 0; i < KP_RUNGS; i++)
        if (rungs[i].script.count) {
            run(&rungs[i], false);
            note(result, kp_twin_compare(i == KP_RUNG_WAITING ? KP_IMAGE_TWIN : KP_IMAGES), true);
        }
    if (!result->differing_bytes)
        return result->changed_bytes ? KP_TWIN_IDENTICAL : KP_TWIN_UNCHECKED;
    for (int i = 0; i < MORE_RUNS; i++) {
        run(&rungs[KP_RUNG_WAITING], false);
        note(result, kp_twin_compare(KP_IMAGES), false);
        if (result->differing_bytes <= VARIATION_FACTOR * result->varying_bytes)
            return KP_TWIN_VARIES;
    }
    return KP_TWIN_DIFFERENT;
}

/* The first step warms the caches that restoring memory has left cold. */
static void take_samples(struct rung *rung)
{
    size_t steps = kp_twin_steps.ends.count, first = steps > 1;
    run(rung, false);
    if (!rung->script.paced)
        *KP_TWIN_ADD(rung->samples) = (int64_t)((times[steps] - times[first]) / (steps - first));
    for (size_t i = first; rung->script.paced && i < steps; i++)
        *KP_TWIN_ADD(rung->samples) = (int64_t)(times[i + 1] - times[i]);
}

static int compare_numbers(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* In turns, so that a drift in the machine's speed touches all rungs alike. */
static void time_rungs(struct kp_twin_result *result, struct rung *rungs)
{
    uint64_t end = kp_now() + TIMING_NS;
    for (int round = 0; round < FEWEST_ROUNDS || (round < MOST_ROUNDS && kp_now() < end); round++)
        for (int i = 0; i < KP_RUNGS; i++)
            if (rungs[i].script.count)
                take_samples(&rungs[i]);
    for (int i = 0; i < KP_RUNGS; i++) {
        int64_t *samples = rungs[i].samples.items;
        size_t count = rungs[i].samples.count;
        if (!count)
            continue;
        qsort(samples, count, sizeof *samples, compare_numbers);
        result->rungs[i] = (struct kp_step_times){samples[count / 2], samples[count / 10],
                                                  samples[count - 1 - count / 10]};
    }
}

static void count_operations(struct kp_twin_result *result)
{
    size_t steps = kp_twin_steps.ends.count;
    int64_t *counts = kp_twin_new(steps * sizeof *counts);
    for (size_t step = 0, i = 0; step < steps; step++)
        for (; i < kp_twin_steps.ends.items[step]; i++)
            counts[step] += kp_twin_steps.operations.items[i].command != NULL;
    qsort(counts, steps, sizeof *counts, compare_numbers);
    result->steps = (uint32_t)steps;
    result->streams = kp_twin_steps.lanes;
    result->operations = (uint32_t)counts[steps / 2];
    result->fewest_operations = (uint32_t)counts[0];
    result->most_operations = (uint32_t)counts[steps - 1];
    free(counts);
}

static void pause_recording(bool paused)
{
    kp_level_pause(paused);
    kp_level_update_slow();
}

static void trace(struct kp_twin_result *result, const struct rung *rung)
{
    kp_twin_must(kp_twin_api->open(kp_twin_steps.lanes, true), "making streams");
    pause_recording(false);
    result->traced_from = kp_now();
    for (size_t steps = 0; steps < TRACED_STEPS; steps += kp_twin_steps.ends.count)
        run(rung, true);
    kp_end_abruptly();
}

void kp_twin_climb(struct kp_twin_result *result, bool traced)
{
    count_operations(result);
    if (!result->most_operations)
        kp_twin_refuse(0, "the captured steps put no work on the GPU");
    result->changed_bytes = kp_twin_compare(KP_IMAGE_PROGRAM).before;
    pause_recording(true);
    if (kp_level_has_timer_attached())
        kp_twin_warn("timer-attached", "CUPTI could not be taken out of the process, and slows the "
                                       "twin; without --keep it is never loaded");
    times = kp_twin_new((kp_twin_steps.ends.count + 1) * sizeof *times);
    kp_twin_must(kp_twin_api->open(kp_twin_steps.lanes, false), "making streams");

    static struct rung rungs[KP_RUNGS];
    for (int i = 0; i < (kp_twin_api->begin_graph ? KP_RUNGS : KP_RUNG_GRAPH); i++) {
        int error = kp_twin_write_script(&rungs[i].script, i);
        if (error) {
            kp_twin_warn("no-graph", "the step cannot be one graph: the driver gave error %d",
                         error);
            rungs[i].script.count = 0;
        }
    }
    result->check = check(result, rungs);
    if (result->check == KP_TWIN_DIFFERENT)
        return;
    result->paced = rungs[KP_RUNG_NATIVE].script.paced;
    time_rungs(result, rungs);
    if (traced)
        trace(result, &rungs[KP_RUNG_WAITING]);
}
