#include "preload/stacks/native/sample.h"

#include "preload/base/clock.h"
#include "preload/output/journal.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/native/asleep.h"
#include "preload/stacks/native/awaited.h"
#include "preload/stacks/native/frozen.h"
#include "preload/stacks/native/perf.h"
#include "preload/stacks/sampler/look.h"
#include "preload/stacks/sampler/memory.h"
#include "trace/perf_events.h"

enum {
    /* Waiting longer gets past a short stay in the kernel, but would move an interpreter's
     * sample off the line that made the system call. */
    PATIENCE_NS = 4 * KP_PERF_DELAY_NS,
    INTERPRETED_PATIENCE_NS = 2 * KP_PERF_DELAY_NS,
    MOST_SKEW_NS = 20 * 1000, /* from a snapshot to the interpreter's stack that goes with it */
    MOST_HELD = 32,
    /* A thread that resumes in the kernel is interrupted over and over until the sampler next
     * looks, at half its speed. That is allowed for one part in this many of its CPU time. */
    CPU_PER_RETRYING = 50,

    /* In a virtual machine a snapshot costs its thread 20 microseconds. They come at the longer
     * interval on average, and at the shorter while there is credit, as in a young run. */
    MEAN_INTERVAL_NS = 6000 * 1000,
    SHORTEST_INTERVAL_NS = 1000 * 1000,
    CREDIT_ROUNDS = 1000,
};

struct target {
    uint32_t thread; /* 0 if the place is free */
    bool is_refused;
    struct kp_perf perf;
    uintptr_t unloads; /* when it was last prepared */
    uint64_t time_on;  /* of the timer, before the samples that are held */
    uint64_t rest_end; /* the CPU time before which none is to be held */
    uint32_t held_count;
    struct kp_sample_record held[MOST_HELD]; /* of one wait for a core */
    struct kp_frozen frozen;
};

static struct target targets[KP_MOST_SAMPLED];
static bool is_allowed;

static void give_up(const char *why)
{
    kp_journal_property("native_samples", "no: perf_event_open " KP_PERF_GAIN ", but %s", why);
    is_allowed = false;
}

void kp_native_sample_start(void)
{
    int file = kp_has_own_files() ? kp_perf_open(0) : -ENOSYS;
    if (file < 0) {
        give_up(kp_perf_remedy(-file));
        return;
    }
    syscall(SYS_close, file);
    kp_journal_property("native_samples", "yes");
    is_allowed = true;
}

static struct target *find_target(uint32_t thread)
{
    struct target *found = NULL;
    for (struct target *each = targets; each < targets + KP_MOST_SAMPLED; each++)
        if (each->thread == thread || (!each->thread && !found))
            found = each;
    if (found)
        found->thread = thread;
    return found;
}

/* The program may install a filter at any time. */
static bool ask(struct target *target)
{
    if (is_allowed && kp_perf_is_filtered())
        give_up(kp_perf_remedy(EPERM));
    if (!is_allowed || target->is_refused)
        return false;
    int error = target->perf.ring ? 0 : kp_perf_init(&target->perf, target->thread);
    if (error == ENOMEM)
        give_up("it may lock no more memory. Raise ulimit -l, or kernel.perf_event_mlock_kb");
    target->is_refused = error || !kp_perf_ask(&target->perf);
    return !target->is_refused;
}

/* Returns NULL if its addresses may have changed their meaning. */
static const struct kp_chain *unwind(const struct target *target,
                                     const struct kp_snapshot *snapshot)
{
    static struct kp_chain chain;
    struct kp_memory_reader *reader = kp_direct_reader();
    if (reader)
        kp_unwind_snapshot(reader, snapshot, &chain);
    return reader && target->unloads == kp_unloads ? &chain : NULL;
}

static uint32_t identify(struct target *target, const struct kp_snapshot *snapshot,
                         struct kp_circumstances seen)
{
    const struct kp_chain *chain = unwind(target, snapshot);
    if (chain)
        kp_frozen_add(&target->frozen, chain, seen);
    return chain ? chain->id : 0;
}

static void write_held(struct target *target)
{
    if (!target->held_count)
        return;
    kp_perf_stop(&target->perf);
    uint64_t spent = kp_perf_time_on(&target->perf) - target->time_on;
    target->rest_end += spent > PATIENCE_NS ? spent * CPU_PER_RETRYING : 0;
    struct kp_snapshot snapshot;
    const struct kp_chain *late =
        kp_perf_take(&target->perf, &snapshot) ? unwind(target, &snapshot) : NULL;
    struct kp_circumstances seen = {target->held->python_stack};
    bool fits = late && kp_frozen_holds(&target->frozen, late);
    /* Otherwise it is not known beneath which of the interpreter's stacks it was. */
    if (late)
        kp_frozen_add(&target->frozen, late, fits ? seen : (struct kp_circumstances){0});
    uint32_t stack = fits ? late->id : kp_frozen_stack(&target->frozen, seen);
    for (uint32_t i = 0; i < target->held_count; i++)
        target->held[i].native_stack = stack;
    kp_journal_add(KP_RECORD_SAMPLE, target->held, target->held_count);
    target->held_count = 0;
}

void kp_native_sample_prepare(const struct kp_watched *thread)
{
    struct target *target = find_target(thread->id);
    if (!target)
        return;
    write_held(target);
    uintptr_t unloads = kp_unloads;
    if (target->unloads != unloads)
        target->frozen.count = 0;
    target->unloads = unloads;

    uint64_t before, cpu;
    if (!is_allowed || !kp_cpu_time(thread->id, &before) || !kp_cpu_time(thread->id, &cpu) ||
        cpu == before || !ask(target))
        return;
    uint64_t end = kp_now() + (thread->interpreted.state ? INTERPRETED_PATIENCE_NS : PATIENCE_NS);
    while (!kp_perf_has_answer(&target->perf) && kp_now() < end)
        continue;
    kp_perf_stop(&target->perf);
}

static bool has_stayed(const struct kp_watched *thread)
{
    uint64_t cpu;
    return kp_cpu_time(thread->id, &cpu) && cpu == thread->sampled_cpu;
}

static void hold(struct target *target, const struct kp_sample_record *sample)
{
    if (target->held_count == MOST_HELD)
        target->held[MOST_HELD - 1].duration += sample->duration;
    else
        target->held[target->held_count++] = *sample;
}

static void add_stack_off_core(struct target *target, struct kp_watched *thread)
{
    struct kp_sample_record *sample = &thread->sample;
    struct kp_memory_reader *reader = kp_has_own_files() ? kp_direct_reader() : NULL;
    struct kp_sleep sleep;
    if (!reader)
        return;
    if (sample->state == KP_THREAD_BLOCKED && kp_read_sleep(thread->id, &sleep)) {
        struct kp_snapshot snapshot;
        kp_snapshot_asleep(reader, &sleep, &snapshot);
        enum kp_awaited awaited = kp_awaited_in(&sleep, thread->id);
        if (has_stayed(thread)) {
            sample->awaited = awaited;
            sample->native_stack =
                identify(target, &snapshot, (struct kp_circumstances){sample->python_stack, true});
        }
        return;
    }
    if (!is_allowed)
        return;
    /* A thread that has been woken is in a system call, and its next snapshot will be past it. */
    bool was_woken = kp_perf_left_to_sleep(&target->perf);
    kp_frozen_copy(&target->frozen, reader);
    if (!has_stayed(thread))
        return;
    if (was_woken || thread->sampled_cpu < target->rest_end) {
        struct kp_circumstances seen = {sample->python_stack, was_woken};
        sample->native_stack = kp_frozen_stack(&target->frozen, seen);
    } else if (ask(target)) {
        target->time_on = kp_perf_time_on(&target->perf);
        target->rest_end = thread->sampled_cpu;
        hold(target, sample);
    }
}

bool kp_native_sample(struct kp_watched *thread, bool is_fresh)
{
    struct kp_sample_record *sample = &thread->sample;
    struct target *target = find_target(thread->id);
    if (!target)
        return true;
    if (!is_fresh && target->held_count)
        hold(target, sample);
    if (!is_fresh)
        return !target->held_count;

    struct kp_snapshot snapshot;
    uint64_t time = target->perf.ring ? kp_perf_take(&target->perf, &snapshot) : 0;
    if (sample->state == KP_THREAD_TORN || sample->state == KP_THREAD_AWAITS_GIL)
        return true;
    if (sample->state == KP_THREAD_BLOCKED || (thread->lacks_core && !time)) {
        add_stack_off_core(target, thread);
    } else if (time && (!sample->python_stack || sample->start - time <= MOST_SKEW_NS)) {
        sample->start = time;
        sample->native_stack =
            identify(target, &snapshot, (struct kp_circumstances){sample->python_stack});
    }
    return !target->held_count;
}

uint64_t kp_native_sample_interval(uint64_t elapsed)
{
    static uint64_t debt;
    /* Not by whether this round took one, or the rate would follow the parts of a step. */
    bool is_in_use = false;
    for (int i = 0; i < KP_MOST_SAMPLED; i++)
        is_in_use |= is_allowed && targets[i].perf.ring;
    /* A long sleep earns no more than a short one, or work in bursts would always be young. */
    uint64_t earned = elapsed < 2ULL * MEAN_INTERVAL_NS ? elapsed : 2ULL * MEAN_INTERVAL_NS;
    debt -= debt < earned ? debt : earned;
    if (!is_in_use)
        return 0;
    debt += MEAN_INTERVAL_NS;
    /* It rises evenly, and settles where the rounds pay their way. */
    uint64_t interval = debt / CREDIT_ROUNDS;
    return interval < SHORTEST_INTERVAL_NS ? SHORTEST_INTERVAL_NS : interval;
}

void kp_native_sample_release(uint32_t thread)
{
    struct target *target = find_target(thread);
    if (!target)
        return;
    write_held(target);
    kp_perf_deinit(&target->perf);
    target->thread = target->frozen.count = 0;
    target->rest_end = 0;
    target->is_refused = false;
}
