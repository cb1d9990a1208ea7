/* The driver's functions that are not in the table: kprobe asks them, but does not record them. */
#include "tests/standin/device.h"

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <stdio.h>

/* CUDA 12.0's header lacks these. */
// NOLINTBEGIN(readability-redundant-declaration)
KP_EXPORT CUresult cuFuncGetName(const char **name, CUfunction function);
KP_EXPORT CUresult cuKernelGetName(const char **name, CUkernel kernel);
KP_EXPORT CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset,
                                      size_t *size);
// NOLINTEND(readability-redundant-declaration)

CUresult cuDriverGetVersion(int *version)
{
    *version = standin_fault("cuda-11") ? 11080 : 13000;
    return CUDA_SUCCESS;
}

static __thread CUcontext current;

/* Unless it is told otherwise, every thread is in the primary context. */
CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = current ? current : (CUcontext)&standin_lock;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    current = context;
    return CUDA_SUCCESS;
}

static __thread CUcontext pushed_over;

CUresult cuCtxPushCurrent(CUcontext context)
{
    pushed_over = current;
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    *context = current;
    current = pushed_over;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 2;
    return standin_is_initialized ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    *flags = 0;
    *active = device == 0 || standin_fault("two-devices");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, (size_t)size, "Stand-in GPU %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    (void)device;
    *bytes = (size_t)16 << 30;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    pthread_mutex_lock(&standin_lock);
    *status = is_capturing(find_stream((uint64_t)stream, false)) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                                 : CU_STREAM_CAPTURE_STATUS_NONE;
    pthread_mutex_unlock(&standin_lock);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags)
{
    pthread_mutex_lock(&standin_lock);
    const struct stream *found = find_stream((uint64_t)stream, false);
    *flags = found->independent ? CU_STREAM_NON_BLOCKING : 0;
    bool spoils_capture = is_capturing(found); /* as it does on the real driver */
    if (spoils_capture)
        found->graph->capturing = false;
    pthread_mutex_unlock(&standin_lock);
    return spoils_capture ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

static CUresult name_of(const char **name, const struct kernel *kernel, bool from_library)
{
    if (!kernel || kernel->from_library != from_library)
        return CUDA_ERROR_INVALID_HANDLE;
    *name = kernel->name;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    return name_of(name, (const struct kernel *)function, false);
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    return name_of(name, (const struct kernel *)kernel, true);
}

/* Every kernel takes one pointer. */
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    *offset = 0;
    *size = sizeof(void *);
    return !function ? CUDA_ERROR_INVALID_HANDLE : index ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers,
                                CUdeviceptr address)
{
    static const unsigned types[] = {[STANDIN_PINNED] = CU_MEMORYTYPE_HOST,
                                     [STANDIN_DEVICE] = CU_MEMORYTYPE_DEVICE,
                                     [STANDIN_MANAGED] = CU_MEMORYTYPE_DEVICE};
    pthread_mutex_lock(&standin_lock);
    enum standin_memory kind = memory_at(address);
    pthread_mutex_unlock(&standin_lock);
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)answers[i] = types[kind];
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(unsigned *)answers[i] = kind == STANDIN_MANAGED;
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}
