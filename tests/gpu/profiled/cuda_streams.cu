// Each step runs two streams tied by an event, replays a graph, and reads one value.
#include <cstdio>
#include <nvtx3/nvToolsExt.h>
#include <vector>

template <int microseconds> __global__ void spin()
{
    long long start = clock64();
    while (clock64() - start < microseconds * 2000LL) {
    }
}

__global__ void increment(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

int main()
{
    const int count = 1 << 16;
    std::vector<float> pageable(count);
    float *values, *pinned;
    cudaMalloc(&values, count * sizeof *values);
    cudaMallocHost(&pinned, sizeof *pinned);
    cudaMemset(values, 0, count * sizeof *values);
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    cudaEvent_t ready, done;
    cudaEventCreateWithFlags(&ready, cudaEventDisableTiming);
    cudaEventCreateWithFlags(&done, cudaEventDisableTiming);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(second, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 3; i++)
        increment<<<count / 256, 256, 0, second>>>(values);
    cudaStreamEndCapture(second, &graph);
    cudaGraphInstantiate(&executable, graph);

    for (int step = 0; step < 20; step++) {
        nvtxRangePushA("step");
        cudaMemcpy(values, pageable.data(), count * sizeof *values, cudaMemcpyHostToDevice);
        spin<300><<<1, 32, 0, first>>>();
        cudaEventRecord(ready, first);
        cudaStreamWaitEvent(second, ready);
        spin<200><<<1, 32, 0, second>>>();
        cudaGraphLaunch(executable, second);
        cudaEventRecord(done, second);
        cudaEventSynchronize(done);
        cudaMemcpyAsync(pinned, values, sizeof *pinned, cudaMemcpyDeviceToHost, second);
        cudaStreamSynchronize(second);
        nvtxRangePop();
    }
    printf("result %g %d\n", *pinned, cudaGetLastError());
}
