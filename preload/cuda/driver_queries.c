#include "preload/cuda/driver_queries.h"

#include "preload/base/hot.h"
#include "preload/base/id_cache.h"
#include "preload/cuda/driver.h"
#include "preload/output/journal.h"

#include <cuda.h>

KP_HOT_DATA static struct {
    CUresult (*context)(CUcontext *);
    CUresult (*context_device)(CUdevice *);
    CUresult (*capturing)(CUstream, CUstreamCaptureStatus *);
    CUresult (*stream_flags)(CUstream, unsigned *);
    CUresult (*function_name)(const char **, void *);
    CUresult (*kernel_name)(const char **, void *);
    CUresult (*pointer_attributes)(unsigned, CUpointer_attribute *, void **, CUdeviceptr);
    CUresult (*device_name)(char *, int, CUdevice);
    CUresult (*device_attribute)(int *, CUdevice_attribute, CUdevice);
    CUresult (*device_memory)(size_t *, CUdevice);
    CUresult (*version)(int *);
} driver;

KP_HOT_DATA atomic_bool kp_can_query_names;

#define FIND(field, name) (driver.field = (__typeof__(driver.field))kp_driver_symbol(name))
#define ASK(field, ...) (driver.field && driver.field(__VA_ARGS__) == CUDA_SUCCESS)

bool kp_queries_init(void)
{
    FIND(context, "cuCtxGetCurrent");
    FIND(context_device, "cuCtxGetDevice");
    FIND(capturing, "cuStreamIsCapturing");
    FIND(stream_flags, "cuStreamGetFlags");
    FIND(function_name, "cuFuncGetName");
    FIND(kernel_name, "cuKernelGetName");
    FIND(pointer_attributes, "cuPointerGetAttributes");
    FIND(device_name, "cuDeviceGetName");
    FIND(device_attribute, "cuDeviceGetAttribute");
    FIND(device_memory, "cuDeviceTotalMem_v2");
    FIND(version, "cuDriverGetVersion");
    kp_can_query_names = driver.function_name != NULL;

    int version;
    if (ASK(version, &version))
        kp_journal_property("driver", "CUDA %d.%d", version / 1000, version % 1000 / 10);
    return kp_driver_attach();
}

KP_HOT uint64_t kp_query_context(void)
{
    CUcontext context;
    return ASK(context, &context) ? (uint64_t)context : 0;
}

bool kp_query_capturing(uint64_t stream)
{
    CUstreamCaptureStatus status;
    return ASK(capturing, (CUstream)stream, &status) && status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool kp_query_non_blocking(uint64_t stream)
{
    unsigned flags;
    return kp_query_capturing(stream) ||
           (ASK(stream_flags, (CUstream)stream, &flags) && flags & CU_STREAM_NON_BLOCKING);
}

/* A launch takes a CUfunction or a CUkernel, and each query refuses the other kind. */
const char *kp_query_kernel_name(uint64_t handle)
{
    const char *name;
    return ASK(function_name, &name, (void *)handle) || ASK(kernel_name, &name, (void *)handle)
               ? name
               : NULL;
}

enum kp_memory_kind kp_query_memory(uint64_t address)
{
    unsigned type = 0, managed = 0;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_IS_MANAGED};
    void *answers[] = {&type, &managed};
    if (!ASK(pointer_attributes, 2, wanted, answers, address) || !type)
        return KP_MEMORY_PAGEABLE;
    if (managed)
        return KP_MEMORY_MANAGED;
    return type == CU_MEMORYTYPE_HOST ? KP_MEMORY_PINNED : KP_MEMORY_DEVICE;
}

static uint32_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value;
    return ASK(device_attribute, &value, which, device) ? (uint32_t)value : 0;
}

uint32_t kp_query_device(void)
{
    CUdevice device;
    if (!ASK(context_device, &device))
        return 0;
    uint64_t key = kp_hash(KP_KEY_DEVICE, (uint64_t)device);
    if (kp_journal_recall(key))
        return (uint32_t)device;

    char name[256] = "";
    size_t memory;
    struct kp_device_record record = {
        .ordinal = (uint32_t)device,
        .name = ASK(device_name, name, sizeof name - 1, device) ? kp_journal_string(name) : 0,
        .multiprocessors = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .threads_per_multiprocessor =
            attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        .warp_size = attribute(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        .major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
        .minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        .memory_bytes = ASK(device_memory, &memory, device) ? memory : 0,
    };
    kp_journal_remember(key, kp_journal_define(KP_RECORD_DEVICE, &record));
    return (uint32_t)device;
}
