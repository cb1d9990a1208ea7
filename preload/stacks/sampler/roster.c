#include "preload/stacks/sampler/roster.h"

#include "preload/base/clock.h"
#include "preload/stacks/native/sample.h"
#include "preload/stacks/sampler/look.h"
#include "preload/stacks/sampler/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_THREADS = 1024,
    REVIEW_NS = 20 * 1000 * 1000,
    REST_PER_REVIEW = 100, /* times what it took */
    ACTIVE_NS = 1000 * 1000 * 1000,
    DESCRIPTOR_WORDS = 256, /* libc has the thread's id well within this much of a pthread_t */
};

static _Atomic uint32_t arrivals[MOST_THREADS], arrived;

static struct kp_watched threads[MOST_THREADS];
static size_t count;
static uint64_t reviewed_at, review_cost;
static bool is_doubted;

void kp_sampler_add_thread(uint32_t id)
{
    arrivals[arrived++ % MOST_THREADS] = id;
}

/* With no room, the last thread, which matters least, gives way. */
static struct kp_watched *enrol(uint32_t id)
{
    for (size_t i = 0; i < count; i++)
        if (threads[i].id == id)
            return &threads[i];
    count += count < MOST_THREADS;
    threads[count - 1] = (struct kp_watched){.id = id};
    return &threads[count - 1];
}

/* libc's own ways to the id would read the descriptor of a thread that may have ended. It is where
 * this thread's descriptor has this thread's id. */
static uint32_t id_of(pthread_t handle, struct kp_memory_reader *reader)
{
    static size_t word;
    struct kp_walk walk = {.reader = reader};
    if (!word)
        while (++word < DESCRIPTOR_WORDS &&
               KP_READ(pid_t, &walk, pthread_self() + word * sizeof(pid_t)) != gettid()) {
        }
    return word < DESCRIPTOR_WORDS ? KP_READ(uint32_t, &walk, handle + word * sizeof(pid_t)) : 0;
}

static void enrol_interpreted(void)
{
    static struct kp_interpreter_thread listed[MOST_THREADS];
    struct kp_walk walk = {.reader = kp_has_interpreter() ? kp_direct_reader() : NULL};
    size_t found =
        walk.reader ? kp_interpreter.runtime->list_threads(&walk, listed, MOST_THREADS) : 0;
    for (size_t i = 0; i < count && !walk.failed; i++)
        threads[i].interpreted.state = 0;
    for (size_t i = 0; i < found; i++) {
        uint32_t id = id_of(listed[i].handle, walk.reader);
        if (id)
            enrol(id)->interpreted = listed[i];
    }
}

static void set_chosen(struct kp_watched *thread, bool is_chosen)
{
    if (thread->is_chosen && !is_chosen)
        kp_native_sample_release(thread->id);
    if (!thread->is_chosen && is_chosen) {
        thread->sample.state = KP_THREAD_TORN;
        thread->sampled_cpu = thread->cpu;
    }
    thread->is_chosen = is_chosen;
}

static void drop_ended(uint64_t now)
{
    size_t kept = 0;
    for (struct kp_watched *thread = threads; thread < threads + count; thread++) {
        uint64_t cpu;
        if (!kp_cpu_time(thread->id, &cpu)) {
            set_chosen(thread, false);
            continue;
        }
        if (cpu != thread->cpu)
            thread->active_at = now;
        thread->cpu = cpu;
        threads[kept++] = *thread;
    }
    count = kept;
}

static int rank_of(const struct kp_watched *thread, uint32_t main_thread)
{
    bool is_active = reviewed_at - thread->active_at < ACTIVE_NS;
    return thread->id == main_thread ? 0 : (is_active ? 2 : 4) - thread->makes_calls;
}

static int by_claim(const void *a, const void *b, void *main_thread)
{
    const struct kp_watched *first = a, *second = b;
    int difference =
        rank_of(first, *(uint32_t *)main_thread) - rank_of(second, *(uint32_t *)main_thread);
    return difference
               ? difference
               : (first->chosen_at > second->chosen_at) - (first->chosen_at < second->chosen_at);
}

static void review(uint64_t now)
{
    uint64_t start = kp_own_time();
    uint32_t main_thread = (uint32_t)getpid();
    reviewed_at = now;
    is_doubted = false;
    enrol(main_thread);
    enrol_interpreted();
    drop_ended(now);
    qsort_r(threads, count, sizeof *threads, by_claim, &main_thread);
    for (size_t i = count; i--;) {
        set_chosen(&threads[i], i < KP_MOST_SAMPLED);
        threads[i].chosen_at = threads[i].is_chosen ? now : threads[i].chosen_at;
    }
    review_cost = kp_own_time() - start;
}

size_t kp_roster_choose(uint64_t now, struct kp_watched *chosen[KP_MOST_SAMPLED])
{
    static uint32_t greeted;
    if (arrived - greeted > MOST_THREADS)
        greeted = arrived - MOST_THREADS;
    for (uint32_t id;
         greeted != arrived && (id = atomic_exchange(&arrivals[greeted % MOST_THREADS], 0));
         greeted++) {
        enrol(id)->makes_calls = true;
        is_doubted = true;
    }
    if (now - reviewed_at >= REST_PER_REVIEW * review_cost &&
        (is_doubted || now - reviewed_at >= REVIEW_NS))
        review(now);
    size_t size = 0;
    for (; size < count && threads[size].is_chosen; size++)
        chosen[size] = &threads[size];
    return size;
}

void kp_roster_doubt(void)
{
    is_doubted = true;
}

void kp_roster_rest(void)
{
    for (size_t i = 0; i < count; i++)
        set_chosen(&threads[i], false);
    reviewed_at = 0;
}

const struct kp_watched *kp_roster_find(uintptr_t state)
{
    for (size_t i = 0; i < count; i++)
        if (threads[i].interpreted.state == state)
            return &threads[i];
    kp_roster_doubt();
    return NULL;
}
