#include "preload/intercept.h"

#include <errno.h>

static const struct kp_known_stack *record(const struct kp_observed_call *call)
{
    int error = errno;
    const struct kp_known_stack *stack = kp_record_call(call);
    errno = error;
    return stack;
}

KP_HOT int kp_intercept(unsigned id, kp_entry *entry, const uint64_t *arguments, const void *caller)
{
    if (KP_UNLIKELY(!entry))
        return KP_DRIVER_NOT_FOUND;
    enum kp_session_state state = KP_PEEK(kp_session_state);
    if (KP_UNLIKELY(kp_local.busy || state == KP_STOPPED))
        return kp_forward(entry, arguments);
    if (KP_UNLIKELY(state == KP_IDLE))
        kp_session_prepare();

    kp_local.busy = true;
    const struct kp_driver_call *row = &kp_calls[id];
    bool gated = KP_UNLIKELY(kp_passes_gate(row)) && kp_mode != KP_MODE_HOST;
    if (gated && kp_makes_graph(row))
        kp_level_before_making_graph();
    bool special =
        gated && row->category == KP_GRAPH_LAUNCH && kp_level_before_replay(arguments[0]);
    struct kp_observed_call call = {.id = id, .arguments = arguments, .caller = caller};
    call.start = kp_begin_call(gated, false);
    call.result = kp_forward(entry, arguments);
    call.end = kp_call_time();
    record(&call);
    if (special)
        kp_level_after_replay(arguments[0]);
    kp_end_call(gated, call.end, false);
    return call.result;
}

uint64_t kp_record_new_launch(unsigned id, const uint64_t *arguments, const void *caller,
                              uint64_t start, int result)
{
    struct kp_thread *thread = kp_local.thread;
    struct kp_observed_call call = {id, result, 0, arguments, start, kp_call_time(), caller};
    /* Before recording, so that a generation that advances meanwhile makes it out of date. */
    struct kp_known_launch launch = {0};
    if (kp_is_ordinary_launch(result))
        launch = kp_identify_launch(thread, &kp_calls[id], arguments, false);
    launch.stack = record(&call);
    if (!launch.kernel || !launch.stack)
        return call.end;
    launch.shape = (uint32_t)kp_thread_latest(thread)->object;
    launch.stream = kp_thread_latest(thread)->stream;
    if (launch.shape && launch.stream)
        *kp_known_launch_slot(thread->launches, &launch, caller) = launch;
    return call.end;
}
