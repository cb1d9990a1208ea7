/* What each recording thread owns: a ring of calls, and caches that need no lock.
 *
 * The ring has one producer, the thread, and one consumer, the writing thread. The producer fills
 * a record and then releases `head`; the consumer encodes records and then releases `tail`. With
 * the ring full, the thread lets the consumer catch up. If that is held up by the disk, for which
 * the program never waits, the call is dropped and counted.
 *
 * Such a state grows to megabytes, so only a few threads own one. The others borrow a shared one
 * for each call, under a lock, and take none of the short ways.
 */
#pragma once

#include "preload/base/hot.h"
#include "preload/base/id_cache.h"
#include "preload/core/known_launch.h"
#include "preload/core/pattern.h"
#include "preload/core/tick_clock.h"
#include "preload/stacks/origin.h"
#include "trace/writer.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    KP_RING_SIZE = 1 << 15,
    KP_RING_PART = 1 << 12,  /* the consumer frees this much at a time */
    KP_METER_INTERVAL = 251, /* in calls; a prime, so that it keeps step with no loop */
    KP_METERINGS = 1 << 8,
    KP_RING_PREFETCH = 8,
    KP_THREAD_CACHE_SLOTS = 1 << 14,
    KP_CACHE_LINE = 64,
};

_Static_assert(KP_METERINGS > KP_RING_SIZE / KP_METER_INTERVAL,
               "each metered call in the ring has one");

/* Mapped zeroed, so only the pages that a thread uses cost memory. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each side has its own cache lines
struct kp_thread {
    _Atomic uint64_t head;
    _Atomic uint64_t limit;     /* the producer may fill up to here without a look at `tail` */
    uint64_t chores_at;         /* commit.c has something to do when `head` gets here */
    uint64_t meter_at, note_at; /* the next call to be metered, and to be shown to auto mode */
    uint64_t noted;             /* auto mode has seen the calls up to here */
    uint32_t id;                /* of the thread that has it */
    pthread_mutex_t *lock;      /* if it is shared */
    struct kp_tick_clock clock;
    struct kp_id_cache ids;
    _Atomic uint64_t dropped;
    atomic_bool retired;

    _Alignas(KP_CACHE_LINE) _Atomic uint64_t tail;
    uint64_t drain_to;
    bool drain_last, resident;
    struct kp_thread *next;

    _Alignas(KP_CACHE_LINE) uint64_t meterings[KP_METERINGS];
    struct kp_origins origins;
    _Alignas(KP_CACHE_LINE) struct kp_id_slot id_slots[KP_THREAD_CACHE_SLOTS];
    struct kp_known_launch launches[KP_KNOWN_LAUNCHES];
    struct kp_recurrences sites;
    struct kp_call_record ring[KP_RING_SIZE];
};

/* For a thread that owns no state. Returns one that it now owns, in `kp_local.thread`, or one that
 * it must give back after this call, or NULL if memory has run out. */
struct kp_thread *kp_thread_borrow(void);
void kp_thread_give_back(struct kp_thread *thread);

/* Moves `limit` on, or counts a drop and returns false. */
KP_SLOW bool kp_thread_make_room_slow(struct kp_thread *thread);

KP_INLINE bool kp_thread_has_room(const struct kp_thread *thread)
{
    return KP_PEEK(thread->head) < KP_PEEK(thread->limit);
}

/* Sends the thread's next call the long way, through kp_record_call. From any thread. */
static inline void kp_thread_divert(struct kp_thread *thread)
{
    thread->limit = 0;
}

KP_INLINE struct kp_call_record *kp_thread_next(struct kp_thread *thread)
{
    uint64_t head = KP_PEEK(thread->head);
    /* The ring is larger than a core's cache, and the writer has just been reading it. */
    const char *ahead = (const char *)&thread->ring[(head + KP_RING_PREFETCH) % KP_RING_SIZE];
    __builtin_prefetch(ahead, 1);
    __builtin_prefetch(ahead + KP_CACHE_LINE, 1);
    return &thread->ring[head % KP_RING_SIZE];
}

static inline const struct kp_call_record *kp_thread_latest(const struct kp_thread *thread)
{
    return &thread->ring[(KP_PEEK(thread->head) - 1) % KP_RING_SIZE];
}

/* What recording the call that made `head` took after its end, in nanoseconds. */
static inline uint64_t *kp_thread_metering(struct kp_thread *thread, uint64_t head)
{
    return &thread->meterings[head / KP_METER_INTERVAL % KP_METERINGS];
}

/* Writes the journal and every thread's calls. Returns how many of them launch kernels or graphs.
 * For the writing thread alone. */
uint64_t kp_threads_drain(struct kp_writer *writer);
