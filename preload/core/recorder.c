#include "preload/core/recorder.h"

#include "preload/core/call_clock.h"
#include "preload/core/commit.h"
#include "preload/core/ending.h"
#include "preload/core/level.h"
#include "preload/core/session.h"
#include "preload/output/journal.h"
#include "preload/stacks/sampler/sampler.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

/* Only a call that succeeds shows that there is a GPU to profile. */
static KP_SLOW bool join_session_slow(const struct kp_observed_call *call)
{
    if (call->result == 0)
        kp_session_start(call->backend->api);
    if (kp_session_state == KP_IDLE || kp_session_state == KP_STOPPED)
        return false;
    /* Another thread is starting the session. It may need a lock that this one holds. */
    for (uint64_t deadline = kp_clock(CLOCK_MONOTONIC_COARSE) + 100000000;
         kp_session_state == KP_STARTING && kp_clock(CLOCK_MONOTONIC_COARSE) < deadline;)
        sched_yield();
    if (kp_session_state != KP_RECORDING) {
        kp_journal_count_drops(1);
        return false;
    }
    kp_local.id = (uint32_t)gettid();
    kp_sampler_add_thread(kp_local.id);
    kp_call_clock_init();
    /* The first loan may make a state, which takes time. */
    struct kp_thread *thread = kp_local.thread ? NULL : kp_thread_borrow();
    if (thread && !kp_local.thread)
        kp_thread_give_back(thread);
    kp_record_own_time(call->end);
    return true;
}

static KP_SLOW bool record_tapped(struct kp_thread *thread, const struct kp_observed_call *call,
                                  struct kp_call_record *out, bool kept)
{
    struct kp_call_record *tap = kp_local.tap;
    const struct kp_origin given = {.native_stack = tap->native_stack,
                                    .interpreted_stack = tap->python_stack};
    if (kept)
        kp_commit_call(
            thread, out,
            given.native_stack || given.interpreted_stack
                ? &given
                : kp_find_origin(&thread->origins, &thread->ids, call->caller, call->hint),
            kp_has_interpreter());
    *tap = *out;
    return kept;
}

KP_INLINE bool record(struct kp_thread *thread, const struct kp_observed_call *call)
{
    /* A call that is not kept is still described: it may begin a capture or end a handle's life. */
    bool paused = KP_UNLIKELY(KP_PEEK(kp_level) == KP_LEVEL_PAUSED);
    if (paused && kp_is_submission(call->backend->calls[call->id].category)) {
        kp_level_count_launches(call->backend->calls[call->id].category == KP_LAUNCH);
        return false;
    }
    bool kept =
        !paused && (KP_LIKELY(kp_thread_has_room(thread)) || kp_thread_make_room_slow(thread));
    struct kp_call_record spare, *out = kept ? kp_thread_next(thread) : &spare;
    *out = (struct kp_call_record){
        .start = call->start,
        .duration = call->end - call->start,
        .thread = thread->id,
        .correlation = kp_local.correlation,
        .result = (uint32_t)call->result,
        .function = (uint16_t)(call->backend->first_function + call->id),
        .flags = call->flags,
    };
    call->backend->describe(thread, call, out);
    if (KP_UNLIKELY(kp_local.tap))
        return record_tapped(thread, call, out, kept);
    if (!kept)
        return false;
    const struct kp_origin *origin =
        kp_find_origin(&thread->origins, &thread->ids, call->caller, call->hint);
    kp_commit_call(thread, out, origin, kp_has_interpreter());
    return true;
}

KP_HOT bool kp_record_call(const struct kp_observed_call *call)
{
    if (KP_UNLIKELY(!kp_local.id || atomic_load_explicit(&kp_session_state, memory_order_acquire) !=
                                        KP_RECORDING) &&
        !join_session_slow(call))
        return false;
    if (KP_UNLIKELY(!KP_PEEK(call->backend->started)) && call->result == 0)
        kp_session_add(call->backend->api);
    struct kp_thread *thread = KP_LIKELY(kp_local.thread) ? kp_local.thread : kp_thread_borrow();
    if (KP_UNLIKELY(!thread)) {
        kp_journal_count_drops(1);
        return false;
    }
    bool kept = record(thread, call);
    if (KP_UNLIKELY(!kp_local.thread))
        kp_thread_give_back(thread);
    if (KP_UNLIKELY(KP_PEEK(kp_is_ending)))
        kp_ending_hold();
    return kept;
}

/* CUPTI counts its own from 1, and a process may use several APIs. */
uint32_t kp_next_correlation(void)
{
    static _Atomic uint32_t count;
    return atomic_fetch_add_explicit(&count, 1, memory_order_relaxed) | 1U << 31;
}
