#include "preload/opencl/intercept.h"

#include "preload/core/level.h"
#include "preload/core/session.h"
#include "preload/opencl/buffers.h"
#include "preload/opencl/command.h"
#include "preload/opencl/describe.h"
#include "preload/opencl/disguise.h"
#include "preload/opencl/timing.h"
#include "preload/opencl/twin/capture.h"

#include <errno.h>
#include <string.h>

static int result_of(enum kp_cl_call_id id, const struct kp_cl_command *command)
{
    uint32_t traits = kp_cl_row(id)->traits;
    if (traits & KP_CL_RETURNS_NOTHING)
        return 0;
    if (traits & KP_CL_RETURNS_HANDLE)
        return command->returned ? 0 : -1;
    cl_int status = (cl_int)command->returned;
    return id == KP_CALL_clGetEventInfo && status == CL_SUCCESS
               ? *(const cl_int *)command->call.arguments[3] > CL_COMPLETE
               : status;
}

/* Keeps count of the program's references. Of those calls, only a buffer's last release is worth a
 * record. */
static bool is_recorded(enum kp_cl_call_id id, const uint64_t *arguments)
{
    switch (id) {
    case KP_CALL_clGetEventInfo:
        return (cl_uint)arguments[1] == CL_EVENT_COMMAND_EXECUTION_STATUS && arguments[3];
    case KP_CALL_clRetainMemObject:
        kp_cl_retain_buffer(arguments[0]);
        return false;
    case KP_CALL_clReleaseMemObject:
        return kp_cl_release_buffer(arguments[0]);
    case KP_CALL_clRetainCommandQueue:
        kp_cl_retain_queue((cl_command_queue)arguments[0]);
        return false;
    case KP_CALL_clReleaseCommandQueue:
        /* Our events would keep the queue, and so its context, alive. */
        if (kp_cl_release_queue((cl_command_queue)arguments[0]))
            kp_cl_collect_all();
        return false;
    case KP_CALL_clGetCommandQueueInfo:
    case KP_CALL_clGetEventProfilingInfo:
        return false;
    default:
        return true;
    }
}

static bool wants_timing(const struct kp_driver_call *row, const struct kp_cl_queue *queue)
{
    /* A queue that is not known yet may be an invalid handle, so it cannot be asked now. */
    return kp_is_submission(row->category) && (!queue || queue->is_profiled) &&
           kp_device_timing_on();
}

uint64_t kp_cl_observe(enum kp_cl_call_id id, kp_entry *entry, uint64_t *arguments,
                       const void *caller)
{
    const struct kp_driver_call *row = kp_cl_row(id);
    struct kp_cl_command command = {
        .call = {&kp_opencl_backend, id, .arguments = arguments, .caller = caller},
        .queue = row->signature[0] == 'S' ? kp_cl_live_queue((cl_command_queue)arguments[0]) : NULL,
    };
    command.call.start = kp_now();
    if (kp_level_update(command.call.start))
        command.call.start = kp_now();
    bool timed = wants_timing(row, command.queue);

    /* The event comes to us first: the program's place for it may be in the wait list. */
    const char *event_role = strchr(row->signature, 'E');
    cl_event *programs_event = NULL;
    if (event_role) {
        uint64_t *argument = &arguments[event_role - row->signature];
        programs_event = (cl_event *)*argument;
        command.is_event_shared = programs_event;
        if (programs_event || timed)
            *argument = (uint64_t)&command.event;
    }

    command.returned = kp_cl_forward_disguised(id, entry, arguments);
    command.call.end = kp_now();

    int error = errno;
    command.call.result = result_of(id, &command);
    kp_local.correlation = timed ? kp_next_correlation() : 0;
    kp_record_call(&command.call);
    kp_level_update(command.call.end);
    if (command.event && programs_event)
        *programs_event = command.event;
    if (command.event && !(timed && kp_cl_time_command(&command)) && !programs_event)
        KP_CL_ASK(clReleaseEvent, command.event);
    kp_cl_collect_after(&command);
    errno = error;
    return command.returned;
}

static uint64_t succeed(void)
{
    return CL_SUCCESS;
}

uint64_t kp_cl_intercept(enum kp_cl_call_id id, kp_entry *entry, uint64_t *arguments,
                         const void *caller)
{
    if (!entry)
        return kp_cl_row(id)->traits & KP_CL_RETURNS_HANDLE ? 0 : (uint64_t)CL_INVALID_OPERATION;
    if (kp_session_state == KP_IDLE)
        kp_session_prepare();
    /* The program's callbacks can run inside a call, and it may outlive the recording. */
    if (kp_local.busy || kp_session_state == KP_STOPPED)
        return kp_cl_forward_disguised(id, entry, arguments);

    kp_local.busy = true;
    int error = errno;
    bool recorded = is_recorded(id, arguments);
    errno = error;
    /* The callback of a finished event runs at once, and the calls that it makes are the program's.
     * So this call is recorded as an instant, and made afterwards. */
    bool deferred = id == KP_CALL_clSetEventCallback;
    uint64_t returned = recorded
                            ? (kp_twin_wanted ? kp_cl_observe_for_twin : kp_cl_observe)(
                                  id, deferred ? (kp_entry *)succeed : entry, arguments, caller)
                            : kp_cl_forward_disguised(id, entry, arguments);
    kp_local.busy = false;
    return deferred ? kp_cl_forward(entry, arguments) : returned;
}
