#include "preload/core/thread.h"

#include "preload/core/ending.h"
#include "preload/core/level.h"
#include "preload/core/recorder.h"
#include "preload/core/session.h"
#include "preload/output/journal.h"
#include "preload/output/output.h"

#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BUSY_CALLS = 1024,
    /* A state takes 3 MiB in a busy thread, and 7 MiB with its caches of stacks full. */
    MOST_OWNED = 4,
    FREELY_OWNED = 2, /* the rest are kept for threads that prove busy */
    SHARED = 2,
    NOTABLE_WAIT_NS = 2000,
};

static const uint64_t deadlock_ns = 3000000000;

static struct shared {
    _Alignas(KP_CACHE_LINE) pthread_mutex_t lock;
    struct kp_thread *state;
    _Atomic uint64_t loans;
} shared[SHARED] = {[0 ... SHARED - 1] = {PTHREAD_MUTEX_INITIALIZER}};

static _Atomic int owned; /* those of threads that have ended count until they are drained */

/* Threads add themselves at the front; only the writing thread follows or changes the links. */
static struct kp_thread *_Atomic threads;

static pthread_key_t exit_key;
static bool has_exit_key;

static void retire(void *context)
{
    struct kp_thread **owner = context;
    atomic_store_explicit(&(*owner)->retired, true, memory_order_release);
    *owner = NULL;
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, retire) == 0;
}

static struct kp_thread *create(pthread_mutex_t *lock)
{
    struct kp_thread *thread =
        mmap(NULL, sizeof *thread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (thread == MAP_FAILED)
        return NULL;
    madvise(thread, sizeof *thread, MADV_NOHUGEPAGE);
    thread->lock = lock;
    thread->meter_at = KP_METER_INTERVAL;
    /* Small at first, so that the ids of a loop lie on a few pages. */
    thread->ids = (struct kp_id_cache){thread->id_slots, KP_THREAD_CACHE_SLOTS / 16, 0,
                                       KP_THREAD_CACHE_SLOTS};
    while (!atomic_compare_exchange_weak(&threads, &thread->next, thread)) {
    }
    return thread;
}

static bool try_to_own(int most)
{
    if (KP_PEEK(owned) >= most)
        return false;
    struct kp_thread *thread = owned++ < most ? create(NULL) : NULL;
    if (!thread) {
        owned--;
        return false;
    }
    thread->id = kp_local.id;
    kp_local.thread = thread;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    if (has_exit_key)
        pthread_setspecific(exit_key, &kp_local.thread);
    return true;
}

/* Gives up if the holder does not move: it may need a lock of the driver's or the loader's, which
 * this thread holds. */
static KP_SLOW bool wait_for(struct shared *place)
{
    uint64_t start = kp_now(), loans;
    int error;
    do {
        loans = place->loans;
        struct timespec deadline = kp_lock_deadline(deadlock_ns);
        error = pthread_mutex_timedlock(&place->lock, &deadline);
    } while (error && place->loans != loans);
    if (kp_now() - start >= NOTABLE_WAIT_NS)
        kp_record_own_time(start);
    return !error;
}

struct kp_thread *kp_thread_borrow(void)
{
    kp_local.loans += kp_local.loans < BUSY_CALLS;
    /* The short ways would pass the twin by. */
    if (!kp_twin_wanted && try_to_own(kp_local.loans < BUSY_CALLS ? FREELY_OWNED : MOST_OWNED))
        return kp_local.thread;
    /* Always the same one, which has this thread's stacks in its caches. */
    struct shared *place = &shared[kp_hash(0, kp_local.id) % SHARED];
    if (pthread_mutex_trylock(&place->lock) != 0 && !wait_for(place))
        return !kp_twin_wanted && try_to_own(INT_MAX) ? kp_local.thread : NULL;
    atomic_store_explicit(&place->loans, KP_PEEK(place->loans) + 1, memory_order_relaxed);
    if (!place->state && !(place->state = create(&place->lock))) {
        pthread_mutex_unlock(&place->lock);
        return NULL;
    }
    place->state->id = kp_local.id;
    /* No batch of calls is left for auto mode to see later: this thread may make no more. */
    place->state->note_at = place->state->chores_at = 0;
    return place->state;
}

void kp_thread_give_back(struct kp_thread *thread)
{
    pthread_mutex_unlock(thread->lock);
}

static bool find_room(struct kp_thread *thread)
{
    uint64_t limit = atomic_load_explicit(&thread->tail, memory_order_acquire) + KP_RING_SIZE;
    thread->limit = limit;
    return KP_PEEK(thread->head) < limit;
}

bool kp_thread_make_room_slow(struct kp_thread *thread)
{
    if (find_room(thread))
        return true;
    uint64_t start = kp_now();
    if (kp_output_catch_up())
        kp_record_own_time(start);
    if (find_room(thread))
        return true;
    atomic_fetch_add_explicit(&thread->dropped, 1, memory_order_relaxed);
    return false;
}

/* Spares a busy thread the page faults of its first way round the ring, a few microseconds each. */
static void make_resident(struct kp_thread *thread)
{
    if (thread->resident || thread->drain_to < BUSY_CALLS)
        return;
    thread->resident = true;
    uintptr_t first_page = (uintptr_t)thread->ring & -(uintptr_t)getpagesize();
    madvise((void *)first_page, sizeof thread->ring, MADV_POPULATE_WRITE);
}

/* Of the calls from `tail` to `end`, which are at most a part of the ring. */
static void write_meterings(struct kp_thread *thread, uint64_t tail, uint64_t end,
                            struct kp_writer *writer)
{
    struct kp_overhead_record records[KP_RING_PART / KP_METER_INTERVAL + 1];
    size_t count = 0;
    for (uint64_t head = tail - tail % KP_METER_INTERVAL + KP_METER_INTERVAL; head <= end;
         head += KP_METER_INTERVAL) {
        const struct kp_call_record *call = &thread->ring[(head - 1) % KP_RING_SIZE];
        records[count++] = (struct kp_overhead_record){call->start + call->duration,
                                                       *kp_thread_metering(thread, head),
                                                       call->thread, KP_OVERHEAD_RECORDING};
    }
    if (count)
        kp_writer_add(writer, KP_RECORD_OVERHEAD, records, count);
}

static uint64_t drain_ring(struct kp_thread *thread, struct kp_writer *writer)
{
    make_resident(thread);
    uint64_t kernels = 0, graphs = 0;
    for (uint64_t tail = thread->tail; tail < thread->drain_to;) {
        const struct kp_call_record *calls = &thread->ring[tail % KP_RING_SIZE];
        uint64_t count = KP_RING_PART - tail % KP_RING_PART;
        if (count > thread->drain_to - tail)
            count = thread->drain_to - tail;
        for (uint64_t i = 0; i < count; i++) {
            enum kp_category category = kp_categories[calls[i].function];
            bool ran = !calls[i].result && !(calls[i].flags & KP_CAPTURED);
            kernels += ran && category == KP_LAUNCH;
            graphs += ran && category == KP_GRAPH_LAUNCH;
        }
        write_meterings(thread, tail, tail + count, writer);
        kp_writer_add(writer, KP_RECORD_CALL, calls, count);
        tail += count;
        atomic_store_explicit(&thread->tail, tail, memory_order_release);
    }
    writer->dropped += atomic_exchange_explicit(&thread->dropped, 0, memory_order_relaxed);
    kp_level_count_launches(kernels);
    return kernels + graphs;
}

static void release(struct kp_thread *thread, struct kp_thread *before)
{
    struct kp_thread *first = thread;
    if (before || !atomic_compare_exchange_strong(&threads, &first, thread->next)) {
        for (before = before ? before : first; before->next != thread;)
            before = before->next;
        before->next = thread->next;
    }
    munmap(thread, sizeof *thread);
    owned--;
}

uint64_t kp_threads_drain(struct kp_writer *writer)
{
    struct kp_thread *first = threads;
    for (struct kp_thread *thread = first; thread; thread = thread->next) {
        if (kp_is_ending)
            kp_thread_divert(thread);
        thread->drain_last = atomic_load_explicit(&thread->retired, memory_order_acquire);
        thread->drain_to = atomic_load_explicit(&thread->head, memory_order_acquire);
    }
    kp_journal_drain(writer);
    uint64_t launches = 0;
    for (struct kp_thread *thread = first, *before = NULL, *next; thread; thread = next) {
        launches += drain_ring(thread, writer);
        next = thread->next;
        if (thread->drain_last)
            release(thread, before);
        else
            before = thread;
    }
    return launches;
}
