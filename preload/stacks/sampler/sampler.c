#include "preload/stacks/sampler/sampler.h"

#include "preload/base/clock.h"
#include "preload/base/own_files.h"
#include "preload/base/settings.h"
#include "preload/base/worker.h"
#include "preload/output/journal.h"
#include "preload/stacks/native/sample.h"
#include "preload/stacks/sampler/look.h"
#include "preload/stacks/sampler/memory.h"
#include "preload/stacks/sampler/schedule.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SLICE_NS = 100 * 1000,
    LONGEST_SLEEP_NS = 999 * 1000 * 1000,
    BUSY_SHARE = 16, /* a program that uses less than one part in this many of a core is idle */
};

static enum kp_level (*read_level)(void);

static struct kp_round take_samples(uint64_t now, uint64_t elapsed)
{
    uint64_t own_time = kp_own_time(), used = 0;
    struct kp_watched *threads[KP_MOST_SAMPLED];
    struct kp_sample_record samples[KP_MOST_SAMPLED];
    struct kp_round round = {.elapsed = elapsed};
    size_t count = 0;
    for (size_t i = 0, chosen = kp_roster_choose(now, threads); i < chosen; i++) {
        uint64_t before = threads[i]->sampled_cpu;
        if (!kp_look_at(threads[i], elapsed))
            continue;
        if (!threads[i]->is_held)
            samples[count++] = threads[i]->sample;
        used += threads[i]->sampled_cpu - before;
        round.displaced |= threads[i]->lacks_core;
    }
    kp_journal_add(KP_RECORD_SAMPLE, samples, count);
    round.idle = used < elapsed / BUSY_SHARE;
    round.shortest = kp_native_sample_interval(elapsed);
    round.cost = kp_own_time() - own_time;
    return round;
}

/* Returns the time of the next samples. */
static uint64_t sample_if_due(uint64_t now)
{
    static struct kp_sampling_schedule schedule;
    static enum kp_level last_level;
    static uint64_t last, due;

    enum kp_level level = read_level();
    bool resumes = last_level == KP_LEVEL_PAUSED;
    bool opens_window = level == KP_LEVEL_TIMED && last_level != level;
    last_level = level;
    if (level == KP_LEVEL_PAUSED) {
        kp_roster_rest();
        return UINT64_MAX;
    }
    if (now < due && !resumes && !opens_window)
        return due;
    /* A switch does not come at a random point of a step, so it gets no sample. */
    struct kp_round round =
        resumes || opens_window ? (struct kp_round){0} : take_samples(now, now - last);
    last = now;
    return due = now + kp_schedule_next(&schedule, &round, level == KP_LEVEL_TIMED);
}

/* From Linux 6.12, a thread that asks for short slices gets a busy core at once. Otherwise it gets
 * one when the program next blocks or wakes a thread, and such lines draw too many samples. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0}; /* struct sched_attr, which libc has only lately declared */
    if (kp_is_filtered() || syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static struct kp_worker worker;

static void run_round(bool last)
{
    (void)last;
    if (!worker.finished) {
        ask_for_short_slices();
        kp_memory_start();
        kp_look_start();
        kp_native_sample_start();
    }
    uint64_t due = sample_if_due(kp_now()), now = kp_now();
    worker.period_ns = due <= now                     ? 1
                       : due - now < LONGEST_SLEEP_NS ? (long)(due - now)
                                                      : LONGEST_SLEEP_NS;
}

static struct kp_worker worker = {
    .name = "kprobe-sample", .round = run_round, .has_own_files = true};

void kp_sampler_start(enum kp_level (*level)(void))
{
    if (!kp_settings()->sampling)
        return;
    read_level = level;
    if (kp_has_interpreter())
        kp_interpreter.runtime->prepare_sampling();
    if (!kp_worker_start(&worker))
        kp_journal_property("warning", "no-samples: cannot start the sampler's thread");
}

void kp_sampler_wake(void)
{
    kp_worker_wake(&worker);
}
