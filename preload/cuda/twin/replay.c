/* CUDA's part in running the twin. */
#include "preload/base/local.h"
#include "preload/cuda/describe.h"
#include "preload/cuda/driver_queries.h"
#include "preload/cuda/observe.h"
#include "preload/cuda/twin/commands.h"
#include "preload/cuda/twin/holdings.h"
#include "preload/stacks/native/stack.h"
#include "preload/twin/channel.h"

CUcontext kp_twin_context;

static CUstream lanes[KP_TWIN_LANES];
static bool is_traced;

static int make(unsigned id, kp_entry *entry, const uint64_t *arguments)
{
    if (!is_traced)
        return kp_forward(entry, arguments);
    int result = kp_observe(id, entry, arguments, KP_RETURN_SLOT());
    kp_local.busy = true;
    return result;
}

#define MAKE(name, ...)                                   \
    make(KP_CALL_##name, kp_driver_entry(KP_CALL_##name), \
         (const uint64_t[KP_MAX_ARGUMENTS]){__VA_ARGS__})

static void begin(void)
{
    kp_twin_context = (CUcontext)kp_query_context();
    if (!kp_can_capture_kernels())
        kp_twin_refuse(0, "the driver is for a CUDA before 12.4, and cannot tell the sizes of a "
                          "kernel's arguments");
    if (kp_is_capture_open())
        kp_twin_refuse(0, "the program is capturing a graph of its own");
    kp_watch_holdings();
}

/* The thread that needs this may have another context, or none. */
#define IN_CONTEXT(call)                                        \
    ({                                                          \
        int outcome = KP_CU(cuCtxPushCurrent, kp_twin_context); \
        if (!outcome) {                                         \
            outcome = (call);                                   \
            KP_CU(cuCtxPopCurrent, &(CUcontext){0});            \
        }                                                       \
        outcome;                                                \
    })

static int drain(void)
{
    return IN_CONTEXT(kp_forward(kp_driver_entry(KP_CALL_cuCtxSynchronize),
                                 (const uint64_t[KP_MAX_ARGUMENTS]){0}));
}

static int read_region(uint64_t region, size_t offset, void *to, size_t size)
{
    return IN_CONTEXT(KP_CU(cuMemcpyDtoH, to, region + offset, size));
}

static int write_region(uint64_t region, size_t offset, const void *from, size_t size)
{
    return KP_CU(cuMemcpyHtoD, region + offset, from, size);
}

static int open_lanes(unsigned count, bool traced)
{
    is_traced = traced;
    int error = KP_CU(cuCtxSetCurrent, kp_twin_context);
    kp_raise_shared_memory_limits();
    for (unsigned i = 0; i < count && !error; i++)
        error = MAKE(cuStreamCreate, (uint64_t)&lanes[i], CU_STREAM_NON_BLOCKING);
    return error;
}

static void *pin(size_t size)
{
    void *memory;
    return KP_CU(cuMemHostAlloc, &memory, size, 0) ? NULL : memory;
}

static int await_lane(unsigned lane)
{
    return MAKE(cuStreamSynchronize, (uint64_t)lanes[lane]);
}

/* A download to pageable memory has waited by itself. */
static int issue(const struct kp_twin_operation *operation, unsigned lane, void *host, bool blocks)
{
    const struct kp_cuda_command *command = operation->command;
    *command->stream = (uint64_t)lanes[lane];
    if (command->host)
        *command->host = (uint64_t)host;
    int error = make(command->id, command->entry, command->arguments);
    return error || !blocks || (operation->host.to_host && !operation->host.pinned)
               ? error
               : await_lane(lane);
}

static int mark(void **event, unsigned lane)
{
    int error = *event ? 0 : KP_CU(cuEventCreate, (CUevent *)event, CU_EVENT_DISABLE_TIMING);
    return error ? error : MAKE(cuEventRecord, (uint64_t)*event, (uint64_t)lanes[lane]);
}

static int follow(void *event, unsigned lane)
{
    return MAKE(cuStreamWaitEvent, (uint64_t)lanes[lane], (uint64_t)event);
}

static int await_event(void *event)
{
    return MAKE(cuEventSynchronize, (uint64_t)event);
}

static int begin_graph(void)
{
    return MAKE(cuStreamBeginCapture_v2, (uint64_t)lanes[0], CU_STREAM_CAPTURE_MODE_RELAXED);
}

static int end_graph(void **executable)
{
    CUgraph graph = NULL;
    int error = MAKE(cuStreamEndCapture, (uint64_t)lanes[0], (uint64_t)&graph);
    return error ? error : MAKE(cuGraphInstantiateWithFlags, (uint64_t)executable, (uint64_t)graph);
}

static int launch_graph(void *executable)
{
    return MAKE(cuGraphLaunch, (uint64_t)executable, (uint64_t)lanes[0]);
}

const struct kp_twin_api kp_cuda_twin = {
    .begin = begin,
    .drain = drain,
    .read = read_region,
    .write = write_region,
    .open = open_lanes,
    .pin = pin,
    .issue = issue,
    .mark = mark,
    .follow = follow,
    .await_event = await_event,
    .await_lane = await_lane,
    .begin_graph = begin_graph,
    .end_graph = end_graph,
    .launch_graph = launch_graph,
};
