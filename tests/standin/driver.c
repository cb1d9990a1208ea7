/* What the calls in the table do, by category and signature. */
#include "tests/standin/device.h"

#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct request {
    const struct kp_driver_call *row;
    const uint64_t *arguments;
    uint64_t stream_handle, object, destination, source, *output;
    bool non_blocking;
    struct kernel *kernel;
    struct stream *stream;
    struct standin_operation operation;
};

static void read_argument(struct request *request, char role, const uint64_t *argument)
{
    struct standin_operation *operation = &request->operation;
    const CUlaunchConfig *config = (const void *)*argument;
    const CUDA_LAUNCH_PARAMS *list = (const void *)*argument;
    const CUDA_MEMCPY2D *flat = (const void *)*argument;
    switch (role) {
    case 'S':
        request->stream_handle = *argument;
        break;
    case 'F':
    case 'A':
        request->kernel = (struct kernel *)*argument;
        break;
    case 'g':
        for (int i = 0; i < 7; i++)
            operation->sizes[i] = (uint32_t)argument[i];
        break;
    case 'C':
        memcpy(operation->sizes, config, sizeof operation->sizes);
        request->stream_handle = (uint64_t)config->hStream;
        break;
    case 'L':
        memcpy(operation->sizes, (const char *)list + offsetof(CUDA_LAUNCH_PARAMS, gridDimX),
               sizeof operation->sizes);
        request->kernel = (struct kernel *)list->function;
        request->stream_handle = (uint64_t)list->hStream;
        break;
    case 'O':
        request->object = *argument;
        break;
    case 'f':
        request->non_blocking = *argument & CU_STREAM_NON_BLOCKING;
        break;
    case 'P':
    case 'Q':
        request->output = (uint64_t *)*argument;
        break;
    case 'D':
        request->destination = *argument;
        break;
    case 'R':
        request->source = *argument;
        break;
    case 'w':
    case 'd':
        operation->bytes *= role == 'w' ? 2 : 4;
        break;
    case 'N':
    case 'M':
        operation->bytes *= *argument;
        break;
    case '2':
        operation->bytes = flat->WidthInBytes * flat->Height;
        break;
    default:
        break;
    }
}

static bool is_named(const struct request *request, const char *prefix)
{
    return kp_starts_with(request->row->name, prefix);
}

static void *create(size_t size)
{
    void *object = calloc(1, size);
    if (!object)
        abort();
    return object;
}

static CUresult launch(struct request *request)
{
    struct kernel *kernel = request->kernel;
    if (!kernel || !kernel->name)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!kernel->loaded)
        spend_as_overhead(KP_OVERHEAD_LAZY_LOAD, STANDIN_LOAD_COST);
    kernel->loaded = true;
    spend(STANDIN_LAUNCH_COST);
    request->operation.kind = KP_OPERATION_KERNEL;
    request->operation.name = kernel->name;
    request->operation.duration = kernel->duration;
    submit(request->stream, request->operation);
    return CUDA_SUCCESS;
}

static CUresult launch_graph(const struct request *request, const struct graph *graph)
{
    if (!graph)
        return CUDA_ERROR_INVALID_HANDLE;
    spend(STANDIN_LAUNCH_COST);
    for (size_t i = 0; i < graph->count; i++) {
        struct standin_operation node = graph->nodes[i];
        node.correlation = request->operation.correlation;
        node.in_graph = true;
        submit(request->stream, node);
    }
    return CUDA_SUCCESS;
}

/* A copy to pageable memory blocks even in its asynchronous form, as the driver's does. */
static void transfer(struct request *request)
{
    struct standin_operation *operation = &request->operation;
    bool is_copy = request->row->category == KP_COPY;
    operation->kind = is_copy ? KP_OPERATION_COPY : KP_OPERATION_MEMSET;
    operation->duration =
        STANDIN_DEFAULT_DURATION + operation->bytes / STANDIN_BYTES_PER_NANOSECOND;
    operation->source = memory_at(request->source);
    operation->destination = memory_at(request->destination);
    if (kp_starts_with(request->row->name, "cuMemcpyDtoH_v2") && request->destination &&
        standin_fault("zeros"))
        memset((void *)request->destination, 0, operation->bytes);
    spend(STANDIN_CALL_COST);
    submit(request->stream, *operation);
    if (is_copy &&
        (!(request->row->traits & KP_ASYNC) || operation->destination == STANDIN_PAGEABLE))
        wait_until(stream_ready(request->stream));
}

static uint64_t awaited_time(const struct request *request)
{
    switch (request->row->category) {
    case KP_SYNC_STREAM:
    case KP_POLL_STREAM:
        return stream_ready(request->stream);
    case KP_SYNC_EVENT:
    case KP_POLL_EVENT:
        return request->object ? ((const struct event *)request->object)->time : 0;
    case KP_FREE:
        return request->row->traits & KP_ASYNC ? 0 : device_ready();
    case KP_SYNC_DEVICE:
        return device_ready();
    default:
        return 0;
    }
}

static void order(const struct request *request, struct event *event)
{
    struct stream *stream = request->stream;
    uint64_t now = standin_now(),
             ready = request->row->traits & KP_ALL_STREAMS ? device_ready() : stream_ready(stream);
    if (request->row->category == KP_EVENT_RECORD)
        *event = (struct event){ready > now ? ready : now, stream->graph};
    else if (event->graph && event->graph->capturing)
        stream->graph = event->graph;
    else if (event->time > stream->ready)
        stream->ready = event->time;
}

static _Atomic int captures;

bool standin_is_idle(void)
{
    pthread_mutex_lock(&standin_lock);
    bool idle = !captures && device_ready() <= standin_now();
    pthread_mutex_unlock(&standin_lock);
    return idle;
}

static struct stream *destroyed_stream; /* the next stream gets its handle */

/* The handle or address that the call returns through its first argument. */
static uint64_t make_object(const struct request *request)
{
    static uint64_t last_module;
    const uint64_t *arguments = request->arguments;
    uint32_t traits = request->row->traits;
    if (request->row->category == KP_ALLOC)
        return allocate(request->destination, request->operation.bytes,
                        traits & KP_PINNED    ? STANDIN_PINNED
                        : traits & KP_MANAGED ? STANDIN_MANAGED
                                              : STANDIN_DEVICE);
    if (request->row->category == KP_LOAD) {
        spend_as_overhead(KP_OVERHEAD_JIT, STANDIN_LOAD_COST);
        return ++last_module;
    }
    if (request->kernel)
        return (uint64_t)find_kernel(request->kernel->module, request->kernel->name, false);
    if (request->row->category == KP_LOOKUP)
        return (uint64_t)find_kernel(arguments[1], (const char *)arguments[2],
                                     is_named(request, "cuLibrary"));
    if (is_named(request, "cuEventCreate"))
        return (uint64_t)create(sizeof(struct event));
    if (is_named(request, "cuIpcOpen")) /* shows whether both ends of the handle arrived */
        return ((const uint64_t *)arguments[1])[0] + ((const uint64_t *)arguments[1])[7] +
               (is_named(request, "cuIpcOpenMem") ? (uint32_t)arguments[2] : 0);
    if (is_named(request, "cuGraphInstantiate"))
        return arguments[1];
    struct stream *stream = destroyed_stream ? destroyed_stream : create(sizeof *stream);
    destroyed_stream = NULL;
    *stream = (struct stream){.independent = request->non_blocking};
    return (uint64_t)stream;
}

static void change_state(const struct request *request)
{
    const uint64_t *arguments = request->arguments;
    enum kp_category category = request->row->category;
    struct stream *stream = request->stream;
    if (request->output) {
        *request->output = make_object(request);
    } else if (category == KP_ALLOC && request->row->traits & KP_PINNED) {
        allocate(request->destination, request->operation.bytes, STANDIN_PINNED);
    } else if (category == KP_FREE) {
        release(request->destination);
    } else if (category == KP_UNLOAD) {
        unload_module(request->object);
    } else if (is_named(request, "cuStreamDestroy")) {
        destroyed_stream = (struct stream *)request->object;
    } else if (category == KP_INIT && !is_named(request, "cuInit")) {
        /* A context needs only an address. */
        *(void **)arguments[0] = is_named(request, "cuCtxCreate") ? create(1) : &standin_lock;
    } else if ((category == KP_EVENT_RECORD || category == KP_STREAM_WAIT) && request->object) {
        order(request, (struct event *)request->object);
    } else if (category == KP_EVENT_ELAPSED) {
        const struct event *first = (void *)arguments[1], *second = (void *)arguments[2];
        *(float *)arguments[0] = (float)(second->time - first->time) / 1e6F;
    } else if (category == KP_CAPTURE_BEGIN) {
        stream->graph = create(sizeof *stream->graph);
        stream->graph->capturing = true;
        captures++;
    } else if (category == KP_CAPTURE_END && stream->graph) {
        stream->graph->capturing = false;
        captures--;
        if (request->row->signature[1])
            *(struct graph **)arguments[1] = stream->graph;
    } else if (category == KP_HOST_FUNCTION && is_named(request, "cuLaunchHostFunc")) {
        ((CUhostFn)arguments[1])((void *)arguments[2]);
    } else if (category == KP_QUERY && is_named(request, "cuDeviceGetAttribute")) {
        *(int *)arguments[0] =
            (uint32_t)arguments[1] == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR ? 2048
                                                                                         : 32;
    }
}

static CUresult failure;

void standin_fail(int result)
{
    failure = (CUresult)result;
}

static CUresult perform(struct request *request)
{
    enum kp_category category = request->row->category;
    if (failure)
        return failure;
    if (captures && request->row->traits & KP_ALL_STREAMS)
        abort(); /* the driver would spoil the capture */
    if (category == KP_LAUNCH)
        return launch(request);
    if (category == KP_GRAPH_LAUNCH)
        return launch_graph(request, (const struct graph *)request->object);
    if (category == KP_COPY || category == KP_MEMSET) {
        transfer(request);
        return CUDA_SUCCESS;
    }
    if (category != KP_POLL_STREAM && category != KP_POLL_EVENT)
        wait_until(awaited_time(request));
    if (category != KP_QUERY) /* or the recorder's own queries would move the virtual clock */
        spend(STANDIN_CALL_COST);
    if (awaited_time(request) > standin_now())
        return CUDA_ERROR_NOT_READY;
    change_state(request);
    return CUDA_SUCCESS;
}

atomic_bool standin_is_initialized;
static _Atomic uint32_t last_correlation;

static _Atomic int submitting;

int standin_submitting(void)
{
    return submitting;
}

void standin_restart_correlations(void)
{
    last_correlation = 0;
}

static void initialize(void)
{
    if (standin_fault("no-device"))
        return;
    if (standin_fault("ids-wrap"))
        last_correlation = UINT32_MAX - 10;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*start)(void) = tool ? (int (*)(void))dlsym(tool, "InitializeInjection") : NULL;
    if (start)
        start();
    standin_is_initialized = true;
}

int standin_enter(unsigned id, const uint64_t *arguments)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct request request = {.row = &kp_calls[id], .arguments = arguments, .operation.bytes = 1};
    if (!standin_is_initialized && is_named(&request, "cuInit")) {
        int error = errno;
        pthread_once(&once, initialize);
        errno = error;
    }
    if (!standin_is_initialized)
        return is_named(&request, "cuInit") ? CUDA_ERROR_NO_DEVICE : CUDA_ERROR_NOT_INITIALIZED;

    struct standin_call call = {.id = id, .arguments = arguments};
    const struct standin_observer *observer = standin_observer;
    if (observer) {
        request.operation.correlation = call.correlation = ++last_correlation;
        observer->call(&call, false);
        if (request.row->category == KP_UNLOAD && (request.row->traits & KP_ENDS_STREAMS))
            observer->context_ending();
    }
    bool counted = observer && kp_is_submission(request.row->category);
    if (counted)
        submitting++;
    for (size_t i = 0; request.row->signature[i]; i++)
        read_argument(&request, request.row->signature[i], &arguments[i]);
    pthread_mutex_lock(&standin_lock);
    request.stream = find_stream(request.stream_handle, request.row->traits & KP_PER_THREAD);
    call.result = (int)perform(&request);
    pthread_mutex_unlock(&standin_lock);
    if (counted)
        submitting--;
    if (observer)
        observer->call(&call, true);
    return call.result;
}
