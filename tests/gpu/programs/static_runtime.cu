// Built by plain nvcc, which links the runtime statically.
#include <cstdio>

__global__ void increment(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

template <int microseconds> __global__ void spin()
{
    long long start = clock64();
    while (clock64() - start < microseconds * 2000LL) {
    }
}

static void other_launch_forms(float *values)
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    void *arguments[] = {&values};
    cudaLaunchCooperativeKernel((void *)increment, 4, 256, arguments, 0, stream); // launches=1
    cudaLaunchConfig_t config = {4, 256, 0, stream};
    cudaLaunchKernelEx(&config, increment, values); // launches=1

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamSynchronize(stream);
    // A stream whose first use is a capture: most questions about it would break the capture.
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMemcpyAsync(values + 1, values + 512, 256, cudaMemcpyDefault, stream);
    for (int i = 0; i < 3; i++)
        increment<<<4, 256, 0, stream>>>(values);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    for (int i = 0; i < 5; i++)
        cudaGraphLaunch(executable, stream); // graph_launches=5
    cudaStreamSynchronize(stream);
}

int main()
{
    float *values, value, seen = 0;
    cudaMalloc(&values, 1024 * sizeof *values);
    cudaMemset(values, 0, 1024 * sizeof *values);
    for (int i = 0; i < 30; i++) {
        increment<<<4, 256>>>(values);                                   // launches=30
        cudaMemcpy(&value, values + i, sizeof value, cudaMemcpyDefault); // reads=30 writes=0
        seen += value;
    }
    for (int i = 0; i < 20; i++)
        cudaMemcpy(values + i, &seen, sizeof seen, cudaMemcpyHostToDevice); // reads=0 writes=20
    for (int i = 0; i < 100; i++) {
        spin<10><<<1, 32>>>();  // launches=100
        spin<50><<<1, 32>>>();  // launches=100
        spin<500><<<1, 32>>>(); // launches=100
    }
    cudaDeviceSynchronize();
    other_launch_forms(values);
    cudaMemcpy(&value, values, sizeof value, cudaMemcpyDeviceToHost);
    printf("result %g %g %d\n", seen, value, cudaGetLastError());
}
