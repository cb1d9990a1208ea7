/* Tells the twin what each of the program's OpenCL calls does. */
#include "preload/opencl/twin/capture.h"

#include "preload/opencl/intercept.h"
#include "preload/opencl/twin/replay.h"
#include "preload/twin/channel.h"
#include "preload/twin/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Of a call in the capture, from before it is made. */
struct intent {
    struct kp_cl_arguments kernel_arguments;
    cl_event *awaited; /* a copy: the new event may take the place of one of them */
    cl_uint awaited_count;
    unsigned lane;
};

static uint64_t *argument_for(const struct kp_driver_call *row, uint64_t *arguments, char role)
{
    const char *place = strchr(row->signature, role);
    return place ? &arguments[place - row->signature] : NULL;
}

static bool is_repeatable(enum kp_cl_call_id id)
{
    return id == KP_CALL_clEnqueueNDRangeKernel || id == KP_CALL_clEnqueueTask ||
           id == KP_CALL_clEnqueueReadBuffer || id == KP_CALL_clEnqueueWriteBuffer ||
           id == KP_CALL_clEnqueueCopyBuffer || id == KP_CALL_clEnqueueCopyBufferRect ||
           id == KP_CALL_clEnqueueFillBuffer;
}

static void watch_buffers(const struct kp_driver_call *row, uint64_t *arguments)
{
    if (strchr(row->signature, 'D') && !(row->traits & KP_TO_HOST))
        kp_cl_watch_buffer((cl_mem)*argument_for(row, arguments, 'D'));
    if (strchr(row->signature, 'R') && !(row->traits & KP_FROM_HOST))
        kp_cl_watch_buffer((cl_mem)*argument_for(row, arguments, 'R'));
}

static struct intent prepare(enum kp_cl_call_id id, uint64_t *arguments)
{
    const struct kp_driver_call *row = kp_cl_row(id);
    struct intent intent = {0};
    const char *waits = strchr(row->signature, 'W');
    const uint64_t *list = arguments + (waits ? waits - row->signature : 0);
    if (waits && list[1]) {
        intent.awaited_count = (cl_uint)list[0];
        intent.awaited =
            kp_twin_copy((const void *)list[1], intent.awaited_count * sizeof(cl_event));
    }
    bool alike = true;
    if (row->signature[0] == 'S' && row->category != KP_SYNC_STREAM)
        intent.lane = kp_cl_lane_of((cl_command_queue)arguments[0], &alike);
    if (!alike)
        kp_cl_obstacle = "the step uses more than one device or context";
    if (row->category == KP_LAUNCH)
        intent.kernel_arguments = kp_cl_capture_arguments((cl_kernel)arguments[1]);
    else if (is_repeatable(id))
        watch_buffers(row, arguments);
    if (is_repeatable(id) && kp_twin_has_new_memory())
        kp_twin_settle();
    return intent;
}

static void keep_array(uint64_t *argument, size_t size)
{
    *argument = *argument ? (uint64_t)kp_twin_copy((const void *)*argument, size) : 0;
}

static void capture_work(const struct kp_twin_call *call, struct kp_cl_twin_command *command,
                         unsigned lane)
{
    const struct kp_driver_call *row = call->row;
    uint64_t *arguments = command->arguments, *list = argument_for(row, arguments, 'W');
    list[0] = list[1] = list[2] = 0;
    for (int i = 3; i < 6; i++)
        if (command->id == KP_CALL_clEnqueueNDRangeKernel)
            keep_array(&arguments[i], (cl_uint)arguments[2] * sizeof(size_t));
        else if (command->id == KP_CALL_clEnqueueCopyBufferRect)
            keep_array(&arguments[i], 3 * sizeof(size_t));
    if (command->id == KP_CALL_clEnqueueFillBuffer)
        keep_array(&arguments[2], arguments[3]);

    struct kp_twin_operation operation = {command, lane};
    if (row->traits & (KP_FROM_HOST | KP_TO_HOST)) {
        bool down = row->traits & KP_TO_HOST;
        command->host = argument_for(row, arguments, down ? 'D' : 'R');
        command->blocks = argument_for(row, arguments, 'b');
        operation.blocks = (cl_bool)*command->blocks;
        operation.host = (struct kp_twin_transfer){*argument_for(row, arguments, 'N'), down};
        /* Earlier work may be what fills the buffer of an upload that does not block. */
        if (!down && !operation.blocks)
            kp_twin_settle();
        if (!down)
            operation.host.data = kp_twin_copy((const void *)*command->host, operation.host.size);
    }
    kp_twin_submit(operation, &call->record);
}

static void capture_wait(const struct kp_twin_call *call, const uint64_t *arguments,
                         const struct intent *intent)
{
    bool alike;
    if (call->row->category == KP_SYNC_STREAM)
        kp_twin_see_lane(kp_cl_lane_of((cl_command_queue)arguments[0], &alike), &call->record);
    else if (call->row->category == KP_POLL_EVENT && call->record.function && !call->record.result)
        kp_twin_see_event(arguments[0], NULL);
    for (cl_uint i = 0; i < intent->awaited_count; i++)
        kp_twin_see_event((uint64_t)intent->awaited[i], &call->record);
}

static void capture(const struct kp_twin_call *call, const struct kp_cl_twin_command *made,
                    const struct intent *intent)
{
    const struct kp_driver_call *row = call->row;
    uint64_t print = kp_twin_print(&call->record);
    if (kp_cl_obstacle)
        kp_twin_refuse(print, "%s", kp_cl_obstacle);
    if (strpbrk(row->signature, "mU"))
        kp_twin_refuse(print, "the step uses mapped memory (%s), which the host may change unseen",
                       row->name);
    if ((kp_is_submission(row->category) && !is_repeatable(made->id)) ||
        made->id == KP_CALL_clEnqueueNativeKernel)
        kp_twin_refuse(print, "the step calls %s, which the twin cannot repeat", row->name);
    for (cl_uint i = 0; i < intent->awaited_count; i++)
        kp_twin_follow_event((uint64_t)intent->awaited[i], intent->lane);
    if (kp_is_submission(row->category))
        capture_work(call, kp_twin_copy(made, sizeof *made), intent->lane);
    const char *role = strchr(row->signature, 'E');
    const cl_event *event = role ? (const cl_event *)made->arguments[role - row->signature] : NULL;
    if (event)
        kp_twin_record_event((uint64_t)*event, intent->lane);
}

uint64_t kp_cl_observe_for_twin(enum kp_cl_call_id id, kp_entry *entry, uint64_t *arguments,
                                const void *caller)
{
    const struct kp_driver_call *row = kp_cl_row(id);
    int error = errno;
    struct kp_twin_call call = {&kp_opencl_twin, row,
                                row->category == KP_SYNC_STREAM || row->category == KP_SYNC_EVENT ||
                                    row->category == KP_POLL_EVENT};
    kp_twin_enter(&call);
    struct intent intent = call.captured && kp_twin_api == &kp_opencl_twin ? prepare(id, arguments)
                                                                           : (struct intent){0};
    struct kp_cl_twin_command made = {id, entry, .kernel_arguments = intent.kernel_arguments};
    memcpy(made.arguments, arguments, sizeof made.arguments);
    errno = error;
    uint64_t returned = kp_cl_observe(id, entry, arguments, caller);
    error = errno;
    kp_twin_return(&call);
    if (row->traits & KP_CL_RETURNS_HANDLE ? returned != 0 : (cl_int)returned == CL_SUCCESS) {
        kp_cl_note_objects(&call, made.arguments, returned);
        if (call.captured && call.waits)
            capture_wait(&call, made.arguments, &intent);
        else if (call.captured)
            capture(&call, &made, &intent);
    }
    free(intent.awaited);
    kp_twin_leave(&call);
    errno = error;
    return returned;
}
