/* Tells the twin what each of the program's CUDA calls does. */
#include "preload/cuda/twin/capture.h"

#include "preload/base/local.h"
#include "preload/cuda/describe.h"
#include "preload/cuda/driver_queries.h"
#include "preload/cuda/launch.h"
#include "preload/cuda/observe.h"
#include "preload/cuda/twin/commands.h"
#include "preload/cuda/twin/holdings.h"
#include "preload/twin/channel.h"
#include "preload/twin/memory.h"

#include <errno.h>

static void *launched_graphs;
static uint64_t last_failed_poll;

static int succeed(void)
{
    return CUDA_SUCCESS;
}

/* What the captured operations may use must outlast them. */
static bool is_held_back(const struct kp_driver_call *row)
{
    return row->category == KP_FREE ||
           (row->category == KP_UNLOAD && !(row->traits & KP_ENDS_STREAMS)) ||
           kp_same_name(row->name, "cuGraphExecDestroy");
}

static bool changes_graph(const struct kp_driver_call *row)
{
    return kp_starts_with(row->name, "cuGraphExec") || kp_starts_with(row->name, "cuGraphNodeSet");
}

/* Returns whether the call is to be made. */
static bool admit(const struct kp_driver_call *row, const uint64_t *arguments)
{
    if (is_held_back(row)) {
        if (!(row->traits & KP_ASYNC))
            kp_twin_settle();
        return false;
    }
    if (changes_graph(row) && kp_twin_find(&launched_graphs, arguments[0]))
        kp_twin_cut_short("the program updates a graph that it has launched");
    if (kp_is_submission(row->category) && kp_twin_has_new_memory())
        kp_twin_settle();
    return true;
}

static uint64_t stream_of(const struct kp_driver_call *row, const uint64_t *arguments)
{
    const char *role = strchr(row->signature, 'S');
    uint64_t stream = row->category == KP_LAUNCH ? kp_read_launch(row->signature, arguments).stream
                      : role                     ? arguments[role - row->signature]
                                                 : 0;
    return kp_named_stream(stream, row->traits);
}

static unsigned lane_of(const struct kp_driver_call *row, uint64_t stream)
{
    if (row->traits & KP_ALL_STREAMS)
        return KP_ALL_LANES;
    if (stream == KP_LEGACY_STREAM)
        return kp_twin_lane(stream, KP_STREAM_LEGACY);
    if (stream == KP_PER_THREAD_STREAM)
        return kp_twin_lane(stream + ((uint64_t)kp_local.id << 2), KP_STREAM_BLOCKING);
    unsigned flags = 0;
    KP_CU(cuStreamGetFlags, (CUstream)stream, &flags);
    return kp_twin_lane(stream, flags & CU_STREAM_NON_BLOCKING ? KP_STREAM_INDEPENDENT
                                                               : KP_STREAM_BLOCKING);
}

static void capture_work(const struct kp_twin_call *call, kp_entry *entry,
                         const uint64_t *arguments)
{
    uint64_t print = kp_twin_print(&call->record), stream = stream_of(call->row, arguments);
    if (!print)
        kp_twin_refuse(0, "the program pauses the recording within the step");
    if (stream <= KP_PER_THREAD_STREAM && kp_query_context() != (uint64_t)kp_twin_context)
        kp_twin_refuse(print, "the step uses more than one GPU or context");
    if (call->row->category == KP_GRAPH_LAUNCH) {
        if (kp_graph_calls_host(arguments[0]))
            kp_twin_refuse(print, "the step launches a graph that calls the program back");
        kp_twin_entry(&launched_graphs, arguments[0], sizeof(uint64_t));
    }
    struct kp_twin_operation operation = kp_capture_command(call, entry, arguments, stream);
    operation.lane = lane_of(call->row, stream);
    if (operation.command)
        kp_twin_submit(operation, &call->record);
}

/* A poll is a wait if the one before it failed. */
static void capture_wait(const struct kp_twin_call *call, const uint64_t *arguments, int result)
{
    enum kp_category category = call->row->category;
    bool polls = category == KP_POLL_EVENT || category == KP_POLL_STREAM;
    const struct kp_call_record *wait =
        !polls || last_failed_poll == arguments[0] + 1 ? &call->record : NULL;
    last_failed_poll = result ? arguments[0] + 1 : 0;
    if (result)
        return;
    if (category == KP_SYNC_EVENT || category == KP_POLL_EVENT)
        kp_twin_see_event(arguments[0], wait);
    else
        kp_twin_see_lane(category == KP_SYNC_DEVICE
                             ? KP_ALL_LANES
                             : lane_of(call->row, stream_of(call->row, arguments)),
                         wait);
}

static void capture(const struct kp_twin_call *call, kp_entry *entry, const uint64_t *arguments)
{
    const struct kp_driver_call *row = call->row;
    const struct kp_call_record *record = &call->record;
    const char *event = strchr(row->signature, 'O');
    if (row->category == KP_CAPTURE_BEGIN || record->flags & KP_CAPTURED)
        kp_twin_refuse(kp_twin_print(record), "the step captures a graph of its own");
    if (kp_is_submission(row->category))
        capture_work(call, entry, arguments);
    else if (row->category == KP_EVENT_RECORD)
        kp_twin_record_event(record->object, lane_of(row, stream_of(row, arguments)));
    else if (row->category == KP_STREAM_WAIT && event)
        kp_twin_follow_event(record->object, lane_of(row, stream_of(row, arguments)));
    else if (row->category == KP_STREAM_WAIT)
        kp_twin_refuse(kp_twin_print(record), "a stream waits for the host or another API (%s)",
                       row->name);
    else if (row->category == KP_HOST_FUNCTION)
        kp_twin_call_back(lane_of(row, stream_of(row, arguments)), record);
    else if (row->category == KP_FREE && !(row->traits & KP_ASYNC))
        kp_twin_see_lane(KP_ALL_LANES, record);
    else if (row->category == KP_OTHER && row->traits & KP_ASYNC && !event)
        kp_twin_refuse(kp_twin_print(record), "the step calls %s, which the twin cannot repeat",
                       row->name);
}

int kp_intercept_for_twin(unsigned id, kp_entry *entry, const uint64_t *arguments,
                          const void *caller)
{
    const struct kp_driver_call *row = &kp_calls[id];
    int error = errno;
    struct kp_twin_call call = {&kp_cuda_twin, row, kp_is_wait(row->category)};
    kp_twin_enter(&call);
    bool made = !call.captured || kp_twin_api != &kp_cuda_twin || admit(row, arguments);
    errno = error;
    int result = kp_observe(id, made ? entry : (kp_entry *)succeed, arguments, caller);
    error = errno;
    kp_local.busy = true;
    kp_twin_return(&call);
    if (call.captured && result == CUDA_ERROR_OUT_OF_MEMORY)
        kp_twin_refuse(
            kp_twin_print(&call.record),
            "there is too little memory on the GPU to keep all that the captured steps free");
    if (!result && !(call.record.flags & KP_CAPTURED))
        kp_note_holdings(&call, arguments, caller);
    if (call.captured && call.waits)
        capture_wait(&call, arguments, result);
    else if (call.captured && !result)
        capture(&call, entry, arguments);
    kp_twin_leave(&call);
    kp_local.busy = false;
    errno = error;
    return result;
}
