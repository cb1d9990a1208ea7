#include "analyzer/cmd/calibrate/experiments.h"

#include "analyzer/cmd/programs/process.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>

enum {
    REPETITIONS = 100,
    WARM_UP = 1000,     /* launches */
    SWITCH_TRIPS = 10,  /* the GPU has been serving another worker, and must switch to this one */
    GRAPH_LAUNCHES = 4, /* too few to fill the queue */
    COPY_MIB = 16,
    BRIEF_CYCLES = 4000,
    HOLD_CYCLES = 3000000, /* long enough for the host to queue all repetitions behind it */
};

#define SPIN_KERNEL(name)                                                                      \
    ".visible .entry " name "(.param .u64 cycles) {\n"                                         \
    "  .reg .pred %more; .reg .u64 %now, %until;\n"                                            \
    "  ld.param.u64 %until, [cycles]; mov.u64 %now, %clock64; add.u64 %until, %until, %now;\n" \
    "again: mov.u64 %now, %clock64; setp.lt.u64 %more, %now, %until; @%more bra again; ret; }\n"

static const char kernels[] = ".version 7.0\n.target sm_52\n.address_size 64\n" SPIN_KERNEL("spin")
    SPIN_KERNEL(KP_BRIEF_KERNEL);

/* cuda.h renames most of these to their current ABI, and the expansion gives the symbol too. */
// clang-format off
#define DRIVER_FUNCTIONS(F) \
    F(cuInit) F(cuDeviceGet) F(cuDeviceGetName) F(cuDeviceGetAttribute) \
    F(cuDevicePrimaryCtxRetain) F(cuCtxSetCurrent) F(cuModuleLoadData) F(cuModuleGetFunction) \
    F(cuStreamCreate) F(cuStreamQuery) F(cuStreamSynchronize) F(cuLaunchKernel) F(cuMemAlloc) \
    F(cuMemAllocHost) F(cuMemcpyHtoDAsync) F(cuMemcpyDtoHAsync) F(cuStreamBeginCapture) \
    F(cuStreamEndCapture) F(cuGraphInstantiateWithFlags) F(cuGraphLaunch)
// clang-format on
#define QUOTE(name) #name

static struct {
#define DECLARE(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    DRIVER_FUNCTIONS(DECLARE)
} driver;

static struct {
    CUdevice device;
    CUstream stream;
    CUfunction spin, brief;
    CUgraphExec graph;
    CUdeviceptr memory;
    void *pinned;
} gpu;

static void check(CUresult result, const char *function)
{
    if (result != CUDA_SUCCESS) {
        printf("@fail %s failed with CUDA error %d\n", function, result);
        exit(1);
    }
}

#define DO(function, ...) check(driver.function(__VA_ARGS__), #function)

static void launch(CUfunction kernel, uint64_t cycles)
{
    DO(cuLaunchKernel, kernel, 1, 1, 1, 32, 1, 1, 0, gpu.stream, (void *[]){&cycles}, NULL);
}

static void set_up(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define FIND(name) library && (driver.name = dlsym(library, QUOTE(name))) &&
    if (!(DRIVER_FUNCTIONS(FIND) 1)) {
        printf("@fail no usable NVIDIA driver: %s\n", dlerror());
        exit(1);
    }
    CUcontext context;
    CUmodule module;
    CUgraph graph;
    DO(cuInit, 0);
    DO(cuDeviceGet, &gpu.device, 0);
    DO(cuDevicePrimaryCtxRetain, &context, gpu.device);
    DO(cuCtxSetCurrent, context);
    DO(cuModuleLoadData, &module, kernels);
    DO(cuModuleGetFunction, &gpu.spin, module, "spin");
    DO(cuModuleGetFunction, &gpu.brief, module, KP_BRIEF_KERNEL);
    DO(cuStreamCreate, &gpu.stream, CU_STREAM_NON_BLOCKING);
    DO(cuMemAlloc, &gpu.memory, (size_t)COPY_MIB << 20);
    DO(cuMemAllocHost, &gpu.pinned, (size_t)COPY_MIB << 20);
    DO(cuStreamBeginCapture, gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (int node = 0; node < KP_GRAPH_NODES; node++)
        launch(gpu.brief, BRIEF_CYCLES);
    DO(cuStreamEndCapture, gpu.stream, &graph);
    DO(cuGraphInstantiateWithFlags, &gpu.graph, graph, 0);
    for (int i = 0; i < WARM_UP; i++)
        launch(gpu.spin, 0);
    DO(cuStreamSynchronize, gpu.stream);
}

static void synchronize(void)
{
    DO(cuStreamSynchronize, gpu.stream);
}

static void make_call(enum kp_experiment experiment)
{
    int value = 0;
    if (experiment == KP_TIME_QUERY)
        DO(cuDeviceGetAttribute, &value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, gpu.device);
    if (experiment == KP_TIME_POLL)
        DO(cuStreamQuery, gpu.stream);
    if (experiment == KP_TIME_LAUNCH || experiment == KP_TIME_ROUND_TRIP)
        launch(gpu.spin, 0);
    if (experiment == KP_TIME_SYNC || experiment == KP_TIME_ROUND_TRIP)
        synchronize();
    if (experiment == KP_TIME_WRITE)
        DO(cuMemcpyHtoDAsync, gpu.memory, &value, sizeof value, gpu.stream);
    if (experiment == KP_TIME_READ)
        DO(cuMemcpyDtoHAsync, &value, gpu.memory, sizeof value, gpu.stream);
}

/* The time for a long kernel and `count` brief ones behind it, in a stream or in graphs. */
static double drain_queue(int count, int graphs)
{
    double start = kp_now_ns();
    launch(gpu.spin, HOLD_CYCLES);
    for (int i = 0; i < count; i++)
        launch(gpu.brief, BRIEF_CYCLES);
    for (int i = 0; i < graphs; i++)
        DO(cuGraphLaunch, gpu.graph, gpu.stream);
    synchronize();
    return kp_now_ns() - start;
}

static double copy(enum kp_experiment experiment, int count)
{
    double start = kp_now_ns();
    for (int i = 0; i < count; i++)
        if (experiment == KP_TIME_UPLOAD)
            DO(cuMemcpyHtoDAsync, gpu.memory, gpu.pinned, (size_t)COPY_MIB << 20, gpu.stream);
        else
            DO(cuMemcpyDtoHAsync, gpu.pinned, gpu.memory, (size_t)COPY_MIB << 20, gpu.stream);
    synchronize();
    return kp_now_ns() - start;
}

static double run_experiment(enum kp_experiment experiment)
{
    for (int i = 0; i < SWITCH_TRIPS; i++)
        make_call(KP_TIME_ROUND_TRIP);
    double start = kp_now_ns();
    switch (experiment) {
    case KP_TIME_QUEUED_KERNEL:
        return (drain_queue(2 * REPETITIONS, 0) - drain_queue(0, 0)) / (2 * REPETITIONS);
    case KP_TIME_GRAPH_KERNEL:
        return (drain_queue(0, 2) - drain_queue(0, 0)) / (2 * KP_GRAPH_NODES);
    case KP_TIME_GRAPH_LAUNCH:
        for (int i = 0; i < GRAPH_LAUNCHES; i++)
            DO(cuGraphLaunch, gpu.graph, gpu.stream);
        return (kp_now_ns() - start) / GRAPH_LAUNCHES;
    case KP_TIME_UPLOAD:
    case KP_TIME_DOWNLOAD:
        copy(experiment, 1);
        return (copy(experiment, 2) - copy(experiment, 1)) / COPY_MIB;
    default:
        for (int i = 0; i < REPETITIONS; i++)
            make_call(experiment);
        return (kp_now_ns() - start) / REPETITIONS;
    }
}

int kp_serve_experiments(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    set_up();
    char line[256] = "";
    DO(cuDeviceGetName, line, sizeof line - 1, gpu.device);
    printf("@device %s\n", line);
    while (fgets(line, sizeof line, stdin)) {
        double nanoseconds = run_experiment((enum kp_experiment)strtol(line, NULL, 10));
        synchronize();
        printf("@took %.0f\n", nanoseconds);
    }
    return 0;
}
