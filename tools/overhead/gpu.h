/* One small kernel through the driver API, so that a C compiler is enough to build the programs. */
#pragma once

#include "tests/programs/workload.h"

#include <time.h>

static CUcontext context;
static CUfunction null_kernel, count_kernel;

static inline void set_up_gpu(void)
{
    static const char code[] =
        ".version 7.0\n.target sm_52\n.address_size 64\n"
        ".visible .entry null() { ret; }\n"
        ".visible .entry count(.param .u64 counter) {\n"
        "  .reg .u64 %at; ld.param.u64 %at, [counter]; red.global.add.u64 [%at], 1; ret; }\n";
    CUmodule module;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, code));
    CHECK(cuModuleGetFunction(&null_kernel, module, "null"));
    CHECK(cuModuleGetFunction(&count_kernel, module, "count"));
}

/* With no counter, the null kernel. */
static inline void launch(CUstream stream, CUdeviceptr counter)
{
    CHECK(cuLaunchKernel(counter ? count_kernel : null_kernel, 1, 1, 1, 1, 1, 1, 0, stream,
                         counter ? (void *[]){&counter} : NULL, NULL));
}

static inline CUgraphExec capture(CUstream stream, CUdeviceptr counter, int nodes)
{
    CUgraph graph;
    CUgraphExec executable;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    while (nodes--)
        launch(stream, counter);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
}

static inline double seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
