/* What every OpenCL test program starts with: the CPU device, or with $ON_GPU set, a GPU. */
#pragma once

#include "tests/programs/check.h"

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

/* A program that does not link to a loader defines this otherwise. */
#ifndef CL
#define CL(name) name
#endif

enum {
    BUFFER_BYTES = 4096
};

struct bench {
    cl_device_id device;
    cl_context context;
    cl_program program;
};

static inline struct bench open_bench(void)
{
    const char *source = "kernel void tick(global float *x, int rounds) {"
                         "    float value = x[get_global_id(0)];"
                         "    for (int i = 0; i < rounds; i++) value = value * 0.5f + 1;"
                         "    x[get_global_id(0)] = value;"
                         "}";
    struct bench bench = {0};
    cl_platform_id platforms[8];
    cl_uint count, i = 0;
    cl_device_type type = getenv("ON_GPU") ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
    CHECK(CL(clGetPlatformIDs)(8, platforms, &count));
    while (i < count && CL(clGetDeviceIDs)(platforms[i], type, 1, &bench.device, NULL))
        i++;
    CHECK(i == count);
    bench.context = CL(clCreateContext)(NULL, 1, &bench.device, NULL, NULL, NULL);
    bench.program = CL(clCreateProgramWithSource)(bench.context, 1, &source, NULL, NULL);
    CHECK(CL(clBuildProgram)(bench.program, 0, NULL, NULL, NULL, NULL));
    return bench;
}

static inline cl_command_queue new_queue(const struct bench *bench, cl_bitfield flags)
{
    return CL(clCreateCommandQueue)(bench->context, bench->device, flags, NULL);
}

static inline cl_mem new_buffer(const struct bench *bench)
{
    static float zeros[BUFFER_BYTES / sizeof(float)];
    return CL(clCreateBuffer)(bench->context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
}

/* A round takes a few nanoseconds. */
static inline cl_kernel new_kernel(const struct bench *bench, cl_mem buffer, int rounds)
{
    cl_kernel kernel = CL(clCreateKernel)(bench->program, "tick", NULL);
    CHECK(CL(clSetKernelArg)(kernel, 0, sizeof(cl_mem), &buffer));
    CHECK(CL(clSetKernelArg)(kernel, 1, sizeof rounds, &rounds));
    return kernel;
}

/* A macro, so that the launch belongs to the line that uses it. */
#define LAUNCH(queue, kernel, count, awaited, event)                                            \
    CHECK(CL(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &(size_t){8}, &(size_t){4}, count, \
                                     awaited, event))
