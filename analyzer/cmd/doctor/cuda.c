#include "analyzer/cmd/doctor/cuda.h"

#include "analyzer/cmd/doctor/checkup.h"

#include <cuda.h>
#include <dlfcn.h>

enum {
    TRIAL_BYTES = 4096
};

/* cuda.h renames some functions to their current ABI, and the expansion gives the symbol too. */
#define QUOTE(name) #name
#define CALL(library, name, ...)                                                                  \
    (dlsym(library, QUOTE(name)) ? ((__typeof__(name) *)dlsym(library, QUOTE(name)))(__VA_ARGS__) \
                                 : CUDA_ERROR_NOT_FOUND)

const char kp_trial_script[] =
    "from ctypes import *\n"
    "cuda, context, memory, size = CDLL('libcuda.so.1'), c_void_p(), c_uint64(), c_size_t(4096)\n"
    "raise SystemExit(bool(cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(byref(context), 0)\n"
    "    or cuda.cuCtxSetCurrent(context) or cuda.cuMemAlloc_v2(byref(memory), size)\n"
    "    or cuda.cuMemsetD8_v2(memory, 0, size) or cuda.cuStreamSynchronize(None)))\n";

int kp_do_trial_work(void)
{
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW);
    CUcontext context = NULL;
    CUdeviceptr memory = 0;
    return !cuda || CALL(cuda, cuInit, 0) || CALL(cuda, cuDevicePrimaryCtxRetain, &context, 0) ||
           CALL(cuda, cuCtxSetCurrent, context) || CALL(cuda, cuMemAlloc, &memory, TRIAL_BYTES) ||
           CALL(cuda, cuMemsetD8, memory, 0, TRIAL_BYTES) || CALL(cuda, cuStreamSynchronize, NULL);
}

static void describe_device(struct kp_checkup *checkup, void *cuda, int ordinal)
{
    char name[256] = "";
    int major = 0, minor = 0;
    CUdevice device = 0;
    (void)CALL(cuda, cuDeviceGet, &device, ordinal);
    (void)CALL(cuda, cuDeviceGetName, name, sizeof name - 1, device);
    (void)CALL(cuda, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
               device);
    (void)CALL(cuda, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
               device);
    kp_diagnose(checkup, KP_OK, kp_format(checkup->pool, "GPU %d", ordinal), "%s, sm_%d%d", name,
                major, minor);
}

static const char *remedy_for(CUresult result, struct kp_pool *pool)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return "This libcuda.so.1 is the toolkit's stub: take its folder out of LD_LIBRARY_PATH";
    if (result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)
        return "The library and the kernel module differ in version: restart the machine";
    if (visible)
        return kp_format(pool, "CUDA_VISIBLE_DEVICES is '%s': unset it, or name a GPU there",
                         visible);
    return "See whether nvidia-smi lists a GPU; a container needs --gpus";
}

bool kp_check_cuda(struct kp_checkup *checkup, enum kp_health without_driver)
{
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW);
    int version = 0;
    if (!cuda) {
        kp_diagnose(
            checkup, without_driver, "driver",
            "no libcuda.so.1, so CUDA programs cannot run, and CUPTI and Python were not tried. "
            "Install NVIDIA's driver; a container needs --gpus. Reading traces needs neither.");
        return false;
    }
    if (CALL(cuda, cuDriverGetVersion, &version) == CUDA_SUCCESS)
        kp_diagnose(checkup, KP_OK, "driver", "for CUDA %d.%d", version / 1000,
                    version % 1000 / 10);
    if (!dlopen("libcuda.so", RTLD_NOW))
        kp_diagnose(
            checkup, KP_NOTE, "driver",
            "no unversioned libcuda.so, without which some frameworks fall back to the CPU. Make a "
            "link of that name to libcuda.so.1, in a folder on LD_LIBRARY_PATH.");
    CUresult result = CALL(cuda, cuInit, 0);
    if (result != CUDA_SUCCESS) {
        kp_diagnose(checkup, KP_PROBLEM, "GPU", "none can be used (CUDA error %d). %s.", result,
                    remedy_for(result, checkup->pool));
        return false;
    }
    int count = 1; /* or cuInit would have failed */
    (void)CALL(cuda, cuDeviceGetCount, &count);
    for (int ordinal = 0; ordinal < count; ordinal++)
        describe_device(checkup, cuda, ordinal);
    return true;
}
