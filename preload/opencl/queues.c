#include "preload/opencl/queues.h"

#include "preload/base/id_cache.h"
#include "preload/core/level.h"
#include "preload/core/recorder.h"
#include "preload/output/journal.h"

#include <stdlib.h>

enum {
    BUCKETS = 256,
    PCI_NVIDIA = 0x10de,
    PCI_AMD_GRAPHICS = 0x1002,
    FIRST_ORDINAL = 100, /* past CUDA's, which the same process may use */
};

static struct kp_cl_queue *_Atomic buckets[BUCKETS];
static struct kp_cl_device *_Atomic devices;

static struct kp_cl_queue *_Atomic *bucket_of(cl_command_queue handle)
{
    return &buckets[kp_hash(0, (uint64_t)handle) % BUCKETS];
}

struct kp_cl_queue *kp_cl_known_queue(cl_command_queue handle)
{
    struct kp_cl_queue *queue = *bucket_of(handle);
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

struct kp_cl_queue *kp_cl_live_queue(cl_command_queue handle)
{
    struct kp_cl_queue *queue = kp_cl_known_queue(handle);
    return queue && queue->references > 0 ? queue : NULL;
}

void kp_cl_each_live_queue(void (*visit)(cl_command_queue handle))
{
    for (size_t i = 0; i < BUCKETS; i++)
        for (const struct kp_cl_queue *queue = buckets[i]; queue; queue = queue->next)
            if (queue->references > 0)
                visit(queue->handle);
}

void kp_cl_retain_queue(cl_command_queue handle)
{
    struct kp_cl_queue *queue = kp_cl_known_queue(handle);
    if (queue)
        queue->references++;
}

bool kp_cl_release_queue(cl_command_queue handle)
{
    struct kp_cl_queue *queue = kp_cl_live_queue(handle);
    return queue && --queue->references == 0;
}

static struct kp_cl_device *learn_device(cl_device_id handle)
{
    for (;;) {
        struct kp_cl_device *first = devices, *device = first;
        while (device && device->handle != handle)
            device = device->next;
        if (device || !(device = calloc(1, sizeof *device)))
            return device;
        cl_bool unified = CL_FALSE;
        KP_CL_GET(clGetDeviceInfo, handle, CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
        device->handle = handle;
        device->next = first;
        device->ordinal = first ? first->ordinal + 1 : FIRST_ORDINAL;
        device->shares_host_memory = unified;
        if (atomic_compare_exchange_strong(&devices, &first, device))
            return device;
        free(device);
    }
}

struct kp_cl_queue *kp_cl_learn_queue(cl_command_queue handle, const struct kp_cl_request *request)
{
    cl_command_queue_properties properties;
    cl_device_id device_handle;
    if (!KP_CL_GET(clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES, properties) ||
        !KP_CL_GET(clGetCommandQueueInfo, handle, CL_QUEUE_DEVICE, device_handle))
        return NULL;
    struct kp_cl_device *device = learn_device(device_handle);
    struct kp_cl_queue *known = kp_cl_known_queue(handle), *queue = known;
    if (!device || (!known && !(queue = calloc(1, sizeof *queue))))
        return NULL;

    queue->device = device;
    queue->stream = 0;
    queue->is_profiled = properties & CL_QUEUE_PROFILING_ENABLE;
    queue->is_unordered = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    queue->is_disguised = request;
    if (request)
        queue->request = *request;
    queue->references = 1;
    if (!known) {
        queue->handle = handle;
        while (!atomic_compare_exchange_weak(bucket_of(handle), &queue->next, queue)) {
        }
    }
    return queue;
}

static uint32_t number_of(cl_device_id device, cl_device_info what)
{
    cl_uint value;
    return KP_CL_GET(clGetDeviceInfo, device, what, value) ? value : 0;
}

static void define_device(const struct kp_cl_device *device)
{
    char name[256] = "", version[256] = "";
    cl_ulong memory = 0;
    KP_CL_ASK(clGetDeviceInfo, device->handle, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    KP_CL_ASK(clGetDeviceInfo, device->handle, CL_DEVICE_VERSION, sizeof name - 1, version, NULL);
    KP_CL_GET(clGetDeviceInfo, device->handle, CL_DEVICE_GLOBAL_MEM_SIZE, memory);
    cl_device_type type = 0;
    KP_CL_GET(clGetDeviceInfo, device->handle, CL_DEVICE_TYPE, type);
    struct kp_device_record record = {
        .ordinal = device->ordinal,
        .name = kp_journal_string(name),
        .multiprocessors = number_of(device->handle, CL_DEVICE_MAX_COMPUTE_UNITS),
        .warp_size = 1,
        .memory_bytes = memory,
        .is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0,
    };
    /* Each vendor's question only to that vendor, since another may log it as an error. */
    uint32_t vendor = number_of(device->handle, CL_DEVICE_VENDOR_ID);
    if (vendor == PCI_NVIDIA)
        record.warp_size = number_of(device->handle, CL_DEVICE_WARP_SIZE_NV);
    else if (vendor == PCI_AMD_GRAPHICS)
        record.warp_size = number_of(device->handle, CL_DEVICE_WAVEFRONT_WIDTH_AMD);
    kp_journal_define(KP_RECORD_DEVICE, &record);
    kp_journal_property("driver", "%s", version);
}

uint32_t kp_cl_stream_id(struct kp_cl_queue *queue)
{
    if (queue->stream)
        return queue->stream;
    uint64_t start = kp_now();
    if (!atomic_exchange(&queue->device->is_defined, true))
        define_device(queue->device);
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!queue->is_profiled && kp_mode != KP_MODE_HOST && !atomic_flag_test_and_set(&warned))
        kp_warn("no-device-times", "an OpenCL queue has no device times: kprobe could not turn "
                                   "profiling on. Make it with CL_QUEUE_PROFILING_ENABLE");

    cl_context context = NULL;
    KP_CL_GET(clGetCommandQueueInfo, queue->handle, CL_QUEUE_CONTEXT, context);
    struct kp_stream_record record = {
        .context = (uint64_t)context,
        .handle = (uint64_t)queue->handle,
        .kind = queue->is_unordered ? KP_STREAM_UNORDERED : KP_STREAM_INDEPENDENT,
        .device = queue->device->ordinal,
    };
    queue->stream = kp_journal_define(KP_RECORD_STREAM, &record);
    kp_record_own_time(start);
    return queue->stream;
}
