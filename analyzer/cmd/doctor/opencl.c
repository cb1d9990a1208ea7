#include "analyzer/cmd/doctor/checkup.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

enum {
    MOST_LISTED = 16,
    LONGEST_NAME = 256
};

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FIND(library, name) __typeof__(name) *(name) = (library) ? dlsym(library, #name) : NULL

static bool check_platform(struct kp_checkup *checkup, void *library, cl_platform_id platform,
                           bool *has_nvidia)
{
    FIND(library, clGetPlatformInfo);
    FIND(library, clGetDeviceIDs);
    FIND(library, clGetDeviceInfo);
    if (!clGetPlatformInfo || !clGetDeviceIDs || !clGetDeviceInfo)
        return false;
    char name[LONGEST_NAME] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    *has_nvidia |= strstr(name, "NVIDIA") != NULL;
    cl_device_id devices[MOST_LISTED];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_LISTED, devices, &count) != CL_SUCCESS)
        count = 0;
    for (cl_uint i = 0; i < KP_MIN(count, MOST_LISTED); i++) {
        char device[LONGEST_NAME] = "";
        clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof device - 1, device, NULL);
        kp_diagnose(checkup, KP_OK, "OpenCL", "%s: %s", name, device);
    }
    if (!count)
        kp_diagnose(checkup, KP_NOTE, "OpenCL", "%s has no device. Check that vendor's driver.",
                    name);
    return count;
}

bool kp_check_opencl(struct kp_checkup *checkup)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    FIND(library, clGetPlatformIDs);
    cl_platform_id platforms[MOST_LISTED];
    cl_uint count = 0;
    if (!clGetPlatformIDs) {
        kp_diagnose(
            checkup, KP_NOTE, "OpenCL",
            "no libOpenCL.so.1. CUDA programs need none; for others, install ocl-icd-libopencl1.");
        return false;
    }
    if (clGetPlatformIDs(MOST_LISTED, platforms, &count) != CL_SUCCESS)
        count = 0;
    bool has_device = false, has_nvidia = false;
    for (cl_uint i = 0; i < KP_MIN(count, MOST_LISTED); i++)
        has_device |= check_platform(checkup, library, platforms[i], &has_nvidia);
    if (!has_nvidia && dlopen("libnvidia-opencl.so.1", RTLD_LAZY))
        kp_diagnose(
            checkup, KP_NOTE, "OpenCL",
            "NVIDIA's is installed but not listed. Write libnvidia-opencl.so.1 into "
            "/etc/OpenCL/vendors/nvidia.icd, or into an .icd file in the folder OCL_ICD_VENDORS.");
    else if (!count)
        kp_diagnose(checkup, KP_NOTE, "OpenCL",
                    "no platform. CUDA programs need none; for others, install the device's "
                    "driver, or pocl-opencl-icd for the CPU.");
    return has_device;
}
