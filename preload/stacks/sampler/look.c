#include "preload/stacks/sampler/look.h"

#include "preload/base/clock.h"
#include "preload/stacks/generated.h"
#include "preload/stacks/native/sample.h"
#include "preload/stacks/sampler/edges.h"
#include "preload/stacks/sampler/memory.h"
#include "preload/stacks/sampler/snapshot.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_TRIES = 6, /* a snapshot may need one for each link from a thread's state to its frames */
    THREAD_CPU_CLOCK = 6, /* the low bits of such a clock's id, as the kernel encodes them */
};

static bool has_fine_clocks; /* in sandboxes such as gVisor, CPU clocks advance in ticks */

void kp_look_start(void)
{
    uint64_t first = kp_clock(CLOCK_THREAD_CPUTIME_ID), second = kp_clock(CLOCK_THREAD_CPUTIME_ID);
    has_fine_clocks = first != second && second != kp_clock(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t kp_own_time(void)
{
    return has_fine_clocks ? kp_clock(CLOCK_THREAD_CPUTIME_ID) : kp_now();
}

bool kp_cpu_time(uint32_t thread, uint64_t *time)
{
    struct timespec now;
    if (clock_gettime((clockid_t)(~thread << 3 | THREAD_CPU_CLOCK), &now) != 0)
        return false;
    *time = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return true;
}

/* Whether the scheduler has the thread running or ready to. The calls are raw, since a sanitizer
 * would confuse our descriptors with the program's. */
static bool is_runnable(uint32_t thread, bool guess)
{
    char path[64], text[64] = "";
    snprintf(path, sizeof path, "/proc/self/task/%u/stat", thread);
    long file = kp_has_own_files() ? syscall(SYS_openat, AT_FDCWD, path, O_RDONLY) : -1;
    if (file < 0)
        return guess;
    syscall(SYS_read, file, text, sizeof text - 1);
    syscall(SYS_close, file);
    const char *name_end = strrchr(text, ')');
    return name_end ? strncmp(name_end, ") R", 3) == 0 : guess;
}

struct sight {
    uint64_t time;
    enum kp_thread_state state; /* as far as the interpreter knows */
    uintptr_t holder;
    struct kp_raw_stack stack;
};

static void capture(const struct kp_watched *thread, struct sight *sight)
{
    const struct kp_runtime *runtime = kp_interpreter.runtime;
    bool is_readable =
        thread->interpreted.state && !kp_interpreter.is_ending() && kp_direct_reader();
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        sight->time = kp_now();
        sight->state =
            kp_compiler && kp_compiler->collects ? KP_THREAD_COLLECTS : KP_THREAD_RUNNING;
        sight->stack.depth = 0;
        if (!is_readable)
            return;
        struct kp_walk walk = {.reader = kp_snapshot_reader(thread->id)};
        runtime->capture(&walk, thread->interpreted.state, &sight->stack);
        /* Second, so that it is not copied between a thread's state and its frames. */
        struct kp_walk aside = {.reader = walk.reader};
        walk.reader->reads_code = false;
        sight->state = runtime->activity(&aside, &thread->interpreted, &sight->holder);
        if (sight->state == KP_THREAD_TORN) {
            kp_roster_doubt();
            return;
        }
        if (!walk.failed && !walk.reader->came_late)
            return;
    }
    sight->state = KP_THREAD_TORN;
}

/* Returns the stack's id, or 0. Frames whose names cannot be read make the sight torn. */
static uint32_t identify(struct sight *sight, bool was_off_core)
{
    if (sight->state == KP_THREAD_TORN || !sight->stack.depth)
        return 0;
    kp_cut_at_doubt(&sight->stack, was_off_core);
    struct kp_walk walk = {.reader = kp_direct_reader()};
    uint32_t id = walk.reader ? kp_define_stack(&walk, &sight->stack) : 0;
    if (walk.failed)
        sight->state = KP_THREAD_TORN;
    return id;
}

static void add_holder(struct kp_sample_record *sample, uintptr_t state)
{
    const struct kp_watched *holder = state ? kp_roster_find(state) : NULL;
    if (!holder)
        return;
    struct sight sight;
    capture(holder, &sight);
    sample->holder = holder->id;
    sample->holder_stack = identify(&sight, false);
}

static bool look_afresh(struct kp_watched *thread, uint64_t cpu, uint64_t duration)
{
    struct sight sight;
    capture(thread, &sight);
    uint64_t cpu_after;
    if (!kp_cpu_time(thread->id, &cpu_after))
        return false;
    bool has_core = cpu_after != cpu;
    bool runs = has_core || sight.state == KP_THREAD_AWAITS_GIL ||
                is_runnable(thread->id, cpu - thread->sampled_cpu > duration / 2);
    thread->lacks_core =
        has_fine_clocks && runs && !has_core && sight.state != KP_THREAD_AWAITS_GIL;

    uint32_t stack = identify(&sight, has_fine_clocks && !has_core);
    thread->sample = (struct kp_sample_record){
        .start = sight.time,
        .thread = thread->id,
        .state = runs || sight.state == KP_THREAD_TORN ? sight.state : KP_THREAD_BLOCKED,
        .python_stack = stack,
    };
    if (sight.state == KP_THREAD_AWAITS_GIL)
        add_holder(&thread->sample, sight.holder);
    return true;
}

bool kp_look_at(struct kp_watched *thread, uint64_t duration)
{
    struct kp_sample_record *sample = &thread->sample;
    uint64_t cpu;
    if (!kp_cpu_time(thread->id, &cpu))
        return false;
    bool has_moved = !has_fine_clocks || cpu != thread->sampled_cpu ||
                     sample->state == KP_THREAD_TORN ||
                     thread->sampled_state != thread->interpreted.state;
    bool is_fresh = has_moved || sample->state == KP_THREAD_AWAITS_GIL;
    if (is_fresh) {
        kp_native_sample_prepare(thread);
        kp_cpu_time(thread->id, &cpu);
    }
    if (!is_fresh)
        sample->start = kp_now();
    else if (!look_afresh(thread, cpu, duration))
        return false;
    thread->sampled_cpu = cpu;
    thread->sampled_state = thread->interpreted.state;
    sample->duration = duration;
    thread->is_held = !kp_native_sample(thread, is_fresh);
    return true;
}
