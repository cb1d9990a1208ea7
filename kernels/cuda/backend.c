#include "kernels/cuda/backend.h"

#include <stdio.h>

struct kp_library kp_driver = {{"libcuda.so.1"}, "install NVIDIA's driver", NULL};
CUdeviceptr kp_inputs[KP_INPUTS], kp_output;
static CUmodule module;

void kp_check_cuda(CUresult result, const char *function)
{
    if (result == CUDA_ERROR_NO_DEVICE)
        kp_skip("there is no NVIDIA GPU");
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        kp_give_up("the GPU is out of memory; try a smaller size, or fewer contestants at once");
    kp_check((int)result, function);
}

CUdeviceptr kp_to_device(const void *host, size_t bytes)
{
    CUdeviceptr memory = 0;
    if (bytes)
        KP_CUDA(cuMemAlloc, &memory, bytes);
    if (host)
        KP_CUDA(cuMemcpyHtoD, memory, host, bytes);
    return memory;
}

void kp_launch(CUfunction *kernel, const char *name, struct kp_grid grid, void **arguments)
{
    if (!*kernel) {
        char typed[64];
        snprintf(typed, sizeof typed, "%s_%s", name, kp_problem.doubles ? "f64" : "f32");
        KP_CUDA(cuModuleGetFunction, kernel, module, typed);
        if (grid.blocks[0] > INT32_MAX || grid.blocks[1] > UINT16_MAX)
            kp_give_up("the grid would be too large; use larger blocks");
    }
    KP_CUDA(cuLaunchKernel, *kernel, (unsigned)grid.blocks[0], (unsigned)grid.blocks[1], 1,
            grid.threads[0], grid.threads[1], 1, 0, NULL, arguments, NULL);
}

static const char *open_device(const struct kp_contestant *contestant)
{
    static char name[256];
    CUdevice device;
    CUcontext context;
    KP_CUDA(cuInit, 0);
    KP_CUDA(cuDeviceGet, &device, 0);
    KP_CUDA(cuDeviceGetName, name, sizeof name - 1, device);
    KP_CUDA(cuDevicePrimaryCtxRetain, &context, device);
    KP_CUDA(cuCtxSetCurrent, context);
    if (contestant->code)
        KP_CUDA(cuModuleLoadData, &module, contestant->code);
    for (int i = 0; i < KP_INPUTS; i++)
        kp_inputs[i] = kp_to_device(kp_problem.inputs[i].host, kp_problem.inputs[i].bytes);
    kp_output = kp_to_device(NULL, kp_problem.output.bytes);
    return name;
}

static void upload(void)
{
    for (int i = 0; i < KP_INPUTS && kp_inputs[i]; i++)
        KP_CUDA(cuMemcpyHtoD, kp_inputs[i], kp_problem.inputs[i].host, kp_problem.inputs[i].bytes);
}

static void read_back(void)
{
    if (kp_output)
        KP_CUDA(cuMemcpyDtoH, kp_problem.output.host, kp_output, kp_problem.output.bytes);
}

static void synchronize(void)
{
    KP_CUDA(cuStreamSynchronize, NULL);
}

const struct kp_backend kp_cuda = {open_device, upload, read_back, synchronize};
