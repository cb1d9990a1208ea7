// The read-back seems slow, but waits for a kernel of one thread. The fix spreads the work.
// verdict: gpu-bound
#include "turns.cuh"

__global__ void square(float *values, int count)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        values[i] = values[i] * values[i];
}

int main(int, char **argv)
{
    const int count = 1 << 16;
    float *values;
    cudaMalloc(&values, count * sizeof *values);
    std::vector<float> result(256);
    auto step = [&](int blocks, int threads) {
        square<<<blocks, threads>>>(values, count); // cause: small-grid
        cudaMemcpy(result.data(), values, 256 * sizeof *values, cudaMemcpyDeviceToHost);
    };
    return run(
        argv, [&] { step(1, 1); }, [&] { step(256, 256); }, 6);
}
