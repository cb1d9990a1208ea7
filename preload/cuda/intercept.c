#include "preload/cuda/intercept.h"

#include "preload/cuda/contexts.h"
#include "preload/cuda/observe.h"
#include "preload/cuda/twin/capture.h"

#include <errno.h>

static bool record(const struct kp_observed_call *call)
{
    int error = errno;
    bool kept = kp_record_call(call);
    errno = error;
    return kept;
}

/* What a call that succeeded means for attaching and detaching CUPTI. */
static void note_effects(const struct kp_driver_call *row, const uint64_t *arguments, uint64_t end)
{
    if ((row->category == KP_GRAPH_LAUNCH || row->traits & KP_MAKES_GRAPH) &&
        !KP_PEEK(kp_has_graphs))
        kp_has_graphs = true;
    else if (row->category == KP_INIT || row->category == KP_UNLOAD)
        kp_contexts_note(row, arguments);
    else if (kp_is_wait(row->category) || (row->category == KP_COPY && row->traits & KP_TO_HOST))
        kp_level_after_wait(end);
}

KP_HOT int kp_observe(unsigned id, kp_entry *entry, const uint64_t *arguments, const void *caller)
{
    const struct kp_driver_call *row = &kp_calls[id];
    bool gated = kp_passes_gate(row) && kp_mode != KP_MODE_HOST;
    struct kp_observed_call call = {&kp_cuda_backend, id, .arguments = arguments, .caller = caller};
    call.start = kp_begin_call(gated);
    call.result = kp_forward(entry, arguments);
    call.end = kp_call_time();
    record(&call);
    if (!call.result)
        note_effects(row, arguments, call.end);
    kp_end_call(gated, call.end);
    return call.result;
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
    return KP_UNLIKELY(kp_twin_wanted) ? kp_intercept_for_twin(id, entry, arguments, caller)
                                       : kp_observe(id, entry, arguments, caller);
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
    bool interpreted = KP_LIKELY(kp_has_interpreter());
    const struct kp_origin *origin = kp_expected_origin(&thread->origins, caller, 0, interpreted);
    if (KP_LIKELY(origin && !result && KP_PEEK(kp_level) != KP_LEVEL_PAUSED &&
                  kp_thread_has_room(thread))) {
        struct kp_call_record *out = kp_thread_next(thread);
        *out = (struct kp_call_record){
            .start = start,
            .duration = end - start,
            .object = is_lookup && arguments[0] ? *(const uint64_t *)arguments[0] : 0,
            .thread = thread->id,
            .correlation = kp_local.correlation,
            .function = (uint16_t)(kp_cuda_backend.first_function + id),
        };
        kp_commit_call(thread, out, origin, interpreted);
    } else {
        record(&(struct kp_observed_call){&kp_cuda_backend, id, result, 0, arguments, start, end,
                                          caller});
    }
    kp_end_call(false, end);
    return result;
}

void kp_record_new_launch(unsigned id, const uint64_t *arguments, const void *caller,
                          uint64_t start, uint64_t end, int result)
{
    struct kp_thread *thread = kp_local.thread;
    struct kp_observed_call call = {&kp_cuda_backend, id, result, 0, arguments, start, end, caller};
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
