// Work whose device times are known, in the ways that make switching hard: phases PHASE.
#include "../cases/turns.cuh"

#include <csignal>
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <string>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

static void steps(cudaStream_t stream, int count, int launches, unsigned microseconds)
{
    for (int step = 0; step < count; step++)
        for (int i = 0; i < launches; i++)
            work<<<1, 1, 0, stream>>>(microseconds);
    cudaStreamSynchronize(stream);
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

__global__ void spin(volatile int *flag)
{
    while (!*flag) {
    }
}

__global__ void count_down(cudaGraphConditionalHandle condition, int *count)
{
    cudaGraphSetConditional(condition, ++*count % 5);
}

// Each launch of it counts to five.
static cudaGraphExec_t make_loop(cudaStream_t stream, int *count)
{
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    cudaGraphCreate(&graph, 0);
    cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                     cudaGraphCondAssignDefault);
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop);
    cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                  cudaStreamCaptureModeGlobal);
    count_down<<<1, 1, 0, stream>>>(loop.conditional.handle, count);
    cudaStreamEndCapture(stream, nullptr);
    cudaGraphInstantiate(&executable, graph);
    return executable;
}

static cudaGraphExec_t make_chain(cudaStream_t stream)
{
    return capture(stream, [&] {
        for (int i = 0; i < 20; i++)
            work<<<1, 1, 0, stream>>>(10);
    });
}

// Graphs of every kind of node are made all along, and launched in windows and between them.
static int vary_graphs(cudaStream_t stream)
{
    int *counts, *seen, launches = 0;
    cudaMalloc(&counts, 4096);
    cudaMemset(counts, 0, 4096);
    cudaMallocHost(&seen, 4096);
    std::vector<cudaGraphExec_t> loops, copies;
    for (int i = 0; i < 1200; i++) {
        if (i % 100 == 0) {
            loops.push_back(make_loop(stream, counts));
            copies.push_back(capture(stream, [&] {
                cudaMemsetAsync(counts + 512, 1, 256, stream);
                work<<<1, 1, 0, stream>>>(1);
                cudaMemcpyAsync(counts + 256, counts, 256, cudaMemcpyDeviceToDevice, stream);
                cudaMemcpyAsync(seen, counts + 256, 256, cudaMemcpyDeviceToHost, stream);
            }));
        }
        cudaGraphLaunch(loops[i / 7 % loops.size()], stream);
        cudaGraphLaunch(copies[i / 31 % copies.size()], stream);
        steps(stream, 1, 10, 0);
        if (*seen != 5 * ++launches)
            return 1;
    }
    return cudaGetLastError();
}

// A kernel waits for the host while a window would close, and again while one would open.
static void outlast_windows(cudaStream_t stream, bool with_graph)
{
    volatile int *flag;
    cudaMallocHost(&flag, sizeof *flag);
    cudaStream_t beside = new_stream();
    cudaGraphExec_t graph = with_graph ? make_chain(stream) : nullptr;
    steps(stream, 1, 1, 0); // loading a kernel would wait for the spinning one, kprobe or not
    for (int round = 0; round < 4; round++) {
        *flag = 0;
        spin<<<1, 1, 0, beside>>>(flag);
        for (int i = 0; i < 130; i++) {
            if (graph)
                cudaGraphLaunch(graph, stream);
            steps(stream, 1, 100, 0);
        }
        *flag = 1;
        cudaStreamSynchronize(beside);
        steps(stream, 1, 2500, 0);
    }
}

// It stands in for a second device.
static void add_context()
{
    cudaDriverEntryPointQueryResult found;
    CUresult (*create)(CUcontext *, unsigned, CUdevice), (*pop)(CUcontext *);
    cudaGetDriverEntryPointByVersion("cuCtxCreate", (void **)&create, 4000, 0, &found);
    cudaGetDriverEntryPointByVersion("cuCtxPopCurrent", (void **)&pop, 4000, 0, &found);
    CUcontext context;
    if (create(&context, 0, 0) || pop(&context))
        exit(1);
}

int main(int, char **argv)
{
    std::string phase = argv[1];
    cudaStream_t stream = new_stream();
    if (phase == "full-queue") {
        steps(stream, 62, 1000, 10);
    } else if (phase == "slowing") {
        for (int i = 0; i < 10000; i++)
            steps(stream, 1, 10, i < 4000 ? 30 : 45);
    } else if (phase == "threads") {
        std::vector<std::thread> threads;
        for (int i = 0; i < 4; i++)
            threads.emplace_back([] { steps(new_stream(), 40, 1000, 10); });
        for (auto &thread : threads)
            thread.join();
    } else if (phase == "graphs" || phase == "two-contexts") {
        auto graph = make_chain(stream);
        for (int i = 0; i < 600; i++) {
            if (i == 100 && phase == "two-contexts")
                add_context();
            cudaGraphLaunch(graph, stream);
            steps(stream, i % 2, 100, 10);
        }
    } else if (phase == "conditional") {
        return vary_graphs(stream);
    } else if (phase == "spinning" || phase == "spinning-beside-graph") {
        outlast_windows(stream, phase != "spinning");
    } else if (phase == "many-threads") {
        std::vector<std::thread> threads;
        for (int i = 0; i < 300; i++)
            threads.emplace_back([] {
                for (int step = 0; step < 20; step++) {
                    steps(cudaStreamPerThread, 1, 50, 0);
                    usleep(50000);
                }
            });
        for (auto &thread : threads)
            thread.join();
        rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("%ld\n", usage.ru_maxrss >> 10);
    } else if (phase == "terminated") {
        steps(stream, 1, 100, 10);
        raise(SIGTERM);
    } else if (phase == "paused") {
        steps(stream, 1, 100, 10);
        cudaProfilerStop();
        steps(stream, 1, 200, 10);
        cudaProfilerStart();
        steps(stream, 1, 400, 10);
    } else if (phase == "killed") {
        // The device is never without work, and its records come slowly.
        cudaEvent_t events[2];
        for (auto &event : events)
            cudaEventCreate(&event);
        double start = now();
        for (int i = 0; now() - start < 3e9; i++) {
            work<<<1, 1, 0, stream>>>(5000);
            cudaEventRecord(events[i % 2], stream);
            cudaEventSynchronize(events[1 - i % 2]);
        }
        printf("%.0f\n", now());
        fflush(stdout);
        raise(SIGKILL);
    } else if (phase == "reset") {
        steps(stream, 1, 100, 10);
        cudaDeviceReset();
        steps(new_stream(), 1, 100, 10);
    } else if (phase == "running") {
        steps(stream, 1, 100, 10);
        work<<<1, 1, 0, stream>>>(500000);
    }
    return cudaGetLastError();
}
