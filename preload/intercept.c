#include "preload/intercept.h"

#include <errno.h>

static bool record(const struct kp_observed_call *call)
{
    int error = errno;
    bool kept = kp_record_call(call);
    errno = error;
    return kept;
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
    call.start = kp_begin_call(gated);
    call.result = kp_forward(entry, arguments);
    call.end = kp_call_time();
    record(&call);
    if (special)
        kp_level_after_replay(arguments[0]);
    kp_end_call(gated, call.end);
    return call.result;
}

KP_HOT int kp_intercept_question(unsigned id, kp_entry *entry, const uint64_t *arguments,
                                 const void *caller, bool is_lookup)
{
    struct kp_thread *thread = kp_local.thread;
    /* A look-up has more to tell where the driver cannot name kernels. */
    if (KP_UNLIKELY(!kp_is_under_way(thread, entry) || !KP_PEEK(kp_can_query_names)))
        return kp_intercept(id, entry, arguments, caller);
    kp_local.busy = true;
    uint64_t start = kp_begin_call(false);
    int result = kp_forward(entry, arguments);
    uint64_t end = kp_call_time();
    bool in_python = KP_LIKELY(kp_python.usable);
    const struct kp_origin *origin = kp_expected_origin(&thread->origins, caller, 0, in_python);
    if (KP_LIKELY(origin && !result && KP_PEEK(kp_level) != KP_LEVEL_PAUSED &&
                  kp_thread_has_room(thread))) {
        struct kp_call_record *out = kp_thread_next(thread);
        *out = (struct kp_call_record){
            .start = start,
            .duration = end - start,
            .object = is_lookup && arguments[0] ? *(const uint64_t *)arguments[0] : 0,
            .thread = thread->id,
            .correlation = kp_local.correlation,
            .function = (uint16_t)(id + 1),
        };
        kp_commit_call(thread, out, origin, in_python);
    } else {
        record(&(struct kp_observed_call){id, result, 0, arguments, start, end, caller});
    }
    kp_end_call(false, end);
    return result;
}

void kp_record_new_launch(unsigned id, const uint64_t *arguments, const void *caller,
                          uint64_t start, uint64_t end, int result)
{
    struct kp_thread *thread = kp_local.thread;
    struct kp_observed_call call = {id, result, 0, arguments, start, end, caller};
    /* Before recording, so that a generation that advances meanwhile makes it out of date. */
    struct kp_known_launch launch = {0};
    if (kp_is_ordinary_launch(result))
        launch = kp_identify_launch(&kp_calls[id], arguments);
    call.hint = launch.kernel;
    if (!record(&call) || !launch.kernel)
        return;
    launch.shape = (uint32_t)kp_thread_latest(thread)->object;
    launch.stream = kp_thread_latest(thread)->stream;
    if (launch.shape && launch.stream)
        *kp_known_launch_slot(thread->launches, &launch) = launch;
}
