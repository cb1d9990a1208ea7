// Lets Thrust allocate for each scan (NVIDIA/thrust, issue 1416). The fix lends it an arena.
// verdict: host-bound
#include "turns.cuh"

#include <thrust/execution_policy.h>
#include <thrust/scan.h>

__global__ void scale(float *x, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        x[i] = x[i] * 0.5f + 1;
}

struct Arena {
    using value_type = char;
    char *base;
    char *allocate(std::ptrdiff_t)
    {
        return base;
    }
    void deallocate(char *, size_t)
    {
    }
};

int main(int, char **argv)
{
    float *x, *y;
    Arena arena;
    cudaMalloc(&x, 4 << 20);
    cudaMemset(x, 0, 4 << 20);
    cudaMalloc(&y, 4 << 20);
    cudaMalloc(&arena.base, 4 << 20);
    auto slow = [&] {
        scale<<<1056, 256>>>(x, 1 << 20);
        thrust::inclusive_scan(thrust::device, x, x + (1 << 20), y); // cause: alloc-in-loop
    };
    auto fixed = [&] {
        scale<<<1056, 256>>>(x, 1 << 20);
        thrust::inclusive_scan(thrust::cuda::par(arena), x, x + (1 << 20), y);
    };
    return run(argv, slow, fixed, 100);
}
