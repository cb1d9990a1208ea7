/* OpenCL's part in running the twin. */
#include "preload/opencl/twin/replay.h"

#include "preload/base/local.h"
#include "preload/opencl/intercept.h"
#include "preload/opencl/queues.h"
#include "preload/stacks/native/stack.h"
#include "preload/twin/channel.h"

#include <string.h>

struct kernel {
    uint64_t handle;
    const struct kp_cl_arguments *set; /* by the twin's last launch of it */
};

static cl_context context;
static cl_device_id device;
static cl_command_queue lanes[KP_TWIN_LANES], snapshots;
static void *known_queues, *kernels;
static bool is_traced;

static struct {
    cl_command_queue *items;
    size_t count;
} queues;

static uint64_t make(enum kp_cl_call_id id, kp_entry *entry, const uint64_t *arguments)
{
    if (!is_traced)
        return kp_cl_forward(entry, arguments);
    uint64_t copy[KP_CL_MAX_ARGUMENTS];
    return kp_cl_observe(id, entry, memcpy(copy, arguments, sizeof copy), KP_RETURN_SLOT());
}

#define MAKE(name, ...)                                    \
    make(KP_CALL_##name, kp_cl_next_entry(KP_CALL_##name), \
         (const uint64_t[KP_CL_MAX_ARGUMENTS]){__VA_ARGS__})

/* Past our wrappers, even while the twin's own calls are recorded. */
#define DO(name, ...)                                 \
    kp_cl_forward(kp_cl_loader_entry(KP_CALL_##name), \
                  (const uint64_t[KP_CL_MAX_ARGUMENTS]){__VA_ARGS__})

unsigned kp_cl_lane_of(cl_command_queue queue, bool *alike)
{
    cl_context its_context = NULL;
    cl_device_id its_device = NULL;
    KP_CL_GET(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, its_context);
    KP_CL_GET(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, its_device);
    context = context ? context : its_context;
    device = device ? device : its_device;
    *alike = context == its_context && device == its_device;
    if (!kp_twin_find(&known_queues, (uint64_t)queue)) {
        const struct kp_cl_queue *known = kp_cl_live_queue(queue);
        if (known && known->is_unordered)
            kp_twin_warn("ordered", "the twin runs the work of an out-of-order queue in order");
        kp_twin_entry(&known_queues, (uint64_t)queue, sizeof(uint64_t));
        DO(clRetainCommandQueue, (uint64_t)queue);
        // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer
        *KP_TWIN_ADD(queues) = queue;
    }
    return kp_twin_lane((uint64_t)queue, KP_STREAM_INDEPENDENT);
}

static void finish_queue(cl_command_queue queue)
{
    DO(clFinish, (uint64_t)queue);
}

/* Buffers are watched as the steps come to use them. */
static void begin(void)
{
    kp_twin_tell(KP_TWIN_DRAINING);
    kp_cl_each_live_queue(finish_queue);
}

static int drain(void)
{
    int error = 0;
    for (size_t i = 0; i < queues.count && !error; i++)
        error = (int)DO(clFinish, (uint64_t)queues.items[i]);
    return error;
}

static int transfer(enum kp_cl_call_id id, uint64_t region, size_t offset, const void *host,
                    size_t size)
{
    int error = 0;
    if (!snapshots)
        snapshots = (cl_command_queue)DO(clCreateCommandQueue, (uint64_t)context, (uint64_t)device,
                                         0, (uint64_t)&error);
    const uint64_t arguments[KP_CL_MAX_ARGUMENTS] = {
        (uint64_t)snapshots, region, CL_TRUE, offset, size, (uint64_t)host};
    error = error ? error : (int)kp_cl_forward(kp_cl_loader_entry(id), arguments);
    return error ? error : (int)DO(clFinish, (uint64_t)snapshots);
}

static int read_region(uint64_t region, size_t offset, void *to, size_t size)
{
    return transfer(KP_CALL_clEnqueueReadBuffer, region, offset, to, size);
}

static int write_region(uint64_t region, size_t offset, const void *from, size_t size)
{
    return transfer(KP_CALL_clEnqueueWriteBuffer, region, offset, from, size);
}

static int open_lanes(unsigned count, bool traced)
{
    int error = 0;
    is_traced = traced;
    for (unsigned i = 0; i < count && !error; i++)
        lanes[i] = (cl_command_queue)MAKE(clCreateCommandQueue, (uint64_t)context, (uint64_t)device,
                                          0, (uint64_t)&error);
    return error;
}

static void *pin(size_t size)
{
    (void)size;
    return NULL;
}

static bool is_same(const struct kp_cl_argument *one, const struct kp_cl_argument *other)
{
    return one->size == other->size &&
           (one->value && other->value ? !memcmp(one->value, other->value, one->size)
                                       : one->value == other->value);
}

/* As C would: only those that have changed. */
static int set_arguments(const struct kp_cl_twin_command *command)
{
    const struct kp_cl_arguments *wanted = &command->kernel_arguments;
    struct kernel *kernel = kp_twin_entry(&kernels, command->arguments[1], sizeof *kernel);
    int error = 0;
    for (size_t i = 0; i < wanted->count && !error; i++)
        if (!kernel->set || i >= kernel->set->count ||
            !is_same(&wanted->items[i], &kernel->set->items[i]))
            error = (int)MAKE(clSetKernelArg, kernel->handle, i, wanted->items[i].size,
                              (uint64_t)wanted->items[i].value);
    kernel->set = wanted;
    return error;
}

static int issue(const struct kp_twin_operation *operation, unsigned lane, void *host, bool blocks)
{
    struct kp_cl_twin_command *command = operation->command;
    command->arguments[0] = (uint64_t)lanes[lane];
    if (command->host) {
        *command->host = (uint64_t)host;
        *command->blocks = blocks;
    }
    int error = command->kernel_arguments.count ? set_arguments(command) : 0;
    return error ? error : (int)make(command->id, command->entry, command->arguments);
}

/* Another queue's wait for it does not by itself send it to the device. */
static int mark(void **event, unsigned lane)
{
    if (*event)
        KP_CL_ASK(clReleaseEvent, *event);
    int error =
        (int)MAKE(clEnqueueMarkerWithWaitList, (uint64_t)lanes[lane], 0, 0, (uint64_t)event);
    return error ? error : (int)MAKE(clFlush, (uint64_t)lanes[lane]);
}

static int follow(void *event, unsigned lane)
{
    return (int)MAKE(clEnqueueBarrierWithWaitList, (uint64_t)lanes[lane], 1, (uint64_t)&event);
}

static int await_event(void *event)
{
    return (int)MAKE(clWaitForEvents, 1, (uint64_t)&event);
}

static int await_lane(unsigned lane)
{
    return (int)MAKE(clFinish, (uint64_t)lanes[lane]);
}

const struct kp_twin_api kp_opencl_twin = {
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
};
