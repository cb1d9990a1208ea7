/* The shim's path through a CUDA call. `interpreted` is always a constant: Python processes get
 * their own copy of a launch's path, so that neither kind jumps over the other's code. */
#pragma once

#include "preload/core/call_clock.h"
#include "preload/core/commit.h"
#include "preload/core/gate.h"
#include "preload/core/level.h"
#include "preload/core/recorder.h"
#include "preload/core/session.h"
#include "preload/cuda/describe.h"
#include "preload/cuda/driver_queries.h"
#include "preload/cuda/handles.h"

/* Makes any call and records it. */
int kp_intercept(unsigned id, kp_entry *entry, const uint64_t *arguments, const void *caller);

/* As kp_intercept, with a short way for a query or a look-up: frameworks make several a launch. */
int kp_intercept_question(unsigned id, kp_entry *entry, const uint64_t *arguments,
                          const void *caller, bool is_lookup);

/* Whether a call can take a short way. */
KP_INLINE bool kp_is_under_way(const struct kp_thread *thread, kp_entry *entry)
{
    return KP_LIKELY(entry && thread && !kp_local.busy &&
                     KP_PEEK(kp_session_state) == KP_RECORDING);
}

/* Returns the call's start. The thread must be marked busy. */
KP_INLINE uint64_t kp_begin_call(bool gated)
{
    kp_local.correlation = 0;
    uint64_t start = kp_call_time();
    bool delayed = kp_level_update(start);
    if (KP_LIKELY(gated))
        delayed |= kp_gate_enter();
    return KP_UNLIKELY(delayed) ? kp_call_time() : start;
}

KP_INLINE void kp_end_call(bool gated, uint64_t end)
{
    if (KP_LIKELY(gated))
        kp_gate_leave();
    kp_level_update(end);
    kp_local.busy = false;
}

/* Whether a launch's record follows from its arguments and its stack alone. */
KP_INLINE bool kp_is_ordinary_launch(int result)
{
    return KP_LIKELY(!result && !kp_is_capture_open() && KP_PEEK(kp_level) != KP_LEVEL_PAUSED);
}

KP_INLINE struct kp_known_launch kp_identify_launch(const struct kp_driver_call *row,
                                                    const uint64_t *arguments)
{
    struct kp_launch read = kp_read_launch(row->signature, arguments);
    struct kp_known_launch launch = {
        .kernel = read.kernel,
        .place = read.stream,
        .generation = (uint32_t)(KP_PEEK(kp_kernel_generation) + KP_PEEK(kp_stream_generation)),
    };
#pragma GCC unroll 7
    for (int i = 0; i < KP_LAUNCH_SIZES; i++)
        launch.sizes[i] = read.sizes[i];
    if (KP_LIKELY(read.stream <= KP_PER_THREAD_STREAM))
        launch.place = kp_named_stream(read.stream, row->traits) + kp_query_context();
    return launch;
}

/* Records a launch that has just returned, if the thread has made it before. Returns its end, or 0.
 * `end` is 0 if the clock is yet to be read. */
KP_INLINE uint64_t kp_record_known_launch(struct kp_thread *thread, unsigned id,
                                          const struct kp_driver_call *row,
                                          const uint64_t *arguments, const void *caller,
                                          uint64_t start, uint64_t end, bool interpreted)
{
    struct kp_known_launch launch = kp_identify_launch(row, arguments);
    const struct kp_known_launch *known = kp_known_launch_slot(thread->launches, &launch);
    const struct kp_origin *origin =
        kp_expected_origin(&thread->origins, caller, launch.kernel, interpreted);
    if (KP_UNLIKELY(!origin || !kp_is_same_launch(known, &launch) || !kp_thread_has_room(thread)))
        return 0;
    struct kp_call_record *out = kp_thread_next(thread);
    *out = (struct kp_call_record){.start = start,
                                   .object = known->shape,
                                   .thread = thread->id,
                                   .correlation = kp_local.correlation,
                                   .stream = known->stream,
                                   .function = (uint16_t)(kp_cuda_backend.first_function + id)};
    end = interpreted || KP_UNLIKELY(end) ? end : kp_call_time();
    out->duration = end - start;
    kp_commit_call(thread, out, origin, interpreted);
    return end;
}

/* Records any other launch that has just returned, and keeps it for next time. */
void kp_record_new_launch(unsigned id, const uint64_t *arguments, const void *caller,
                          uint64_t start, uint64_t end, int result);

KP_INLINE int kp_make_launch(struct kp_thread *thread, unsigned id,
                             const struct kp_driver_call *row, kp_entry *entry,
                             const uint64_t *arguments, const void *caller, bool interpreted)
{
    kp_local.busy = true;
    bool gated = KP_PEEK(kp_mode) != KP_MODE_HOST;
    uint64_t start = kp_begin_call(gated), end = 0;
    int result = kp_forward(entry, arguments);
    /* Reading the clock waits for what the driver has left in the processor's pipeline, so a known
     * launch is checked first, in that shadow. Python evicts the check from the caches, where it
     * would lengthen the call. */
    uint64_t early = interpreted || KP_UNLIKELY(kp_is_metered(thread)) ? kp_call_time() : 0;
    if (KP_LIKELY(kp_is_ordinary_launch(result)))
        end = kp_record_known_launch(thread, id, row, arguments, caller, start, early, interpreted);
    if (KP_UNLIKELY(!end)) {
        end = early ? early : kp_call_time();
        kp_record_new_launch(id, arguments, caller, start, end, result);
    }
    kp_end_call(gated, end);
    return result;
}

/* As kp_intercept, with a short way for a launch that repeats. `row` is a constant. */
KP_INLINE int kp_intercept_launch(unsigned id, const struct kp_driver_call *row, kp_entry *entry,
                                  const uint64_t *arguments, const void *caller)
{
    struct kp_thread *thread = kp_local.thread;
    if (KP_UNLIKELY(!kp_is_under_way(thread, entry)))
        return kp_intercept(id, entry, arguments, caller);
    return kp_has_interpreter() ? kp_make_launch(thread, id, row, entry, arguments, caller, true)
                                : kp_make_launch(thread, id, row, entry, arguments, caller, false);
}
