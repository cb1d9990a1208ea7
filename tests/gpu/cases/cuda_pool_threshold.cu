// Lets its pool empty at each sync (NVIDIA/cuda-python, issue 771). The fix raises the threshold.
// verdict: host-bound
#include "turns.cuh"

#include <cstdint>

constexpr int COUNT = 1 << 22;

__global__ void fill(float *values, float seed)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = sinf(seed + i % 97);
}

__global__ void pick(const float *values, float *answer)
{
    *answer = values[1] + values[COUNT - 1];
}

int main(int, char **argv)
{
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    float *answer;
    cudaMallocHost(&answer, sizeof *answer);
    *answer = 0;

    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    cudaMemPool_t emptying, keeping;
    cudaMemPoolCreate(&emptying, &properties);
    cudaMemPoolCreate(&keeping, &properties);
    uint64_t threshold = UINT64_MAX;
    cudaMemPoolSetAttribute(keeping, cudaMemPoolAttrReleaseThreshold, &threshold);

    auto step = [&](cudaMemPool_t pool) {
        float *values, seed = *answer;
        cudaMallocFromPoolAsync(&values, 4 * COUNT, pool, stream); // cause: alloc-in-loop
        fill<<<COUNT / 256, 256, 0, stream>>>(values, seed);
        pick<<<1, 1, 0, stream>>>(values, answer);
        cudaFreeAsync(values, stream); // cause: alloc-in-loop
        cudaStreamSynchronize(stream);
    };
    auto slow = [&] { step(emptying); };
    auto fixed = [&] { step(keeping); };
    return run(argv, slow, fixed, 100);
}
