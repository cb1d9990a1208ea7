// Writes to managed memory between kernels (elalish/manifold, issue 120). The fix writes in one.
// verdict: host-bound
#include "turns.cuh"

__global__ void scale(float *x, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        x[i] = x[i] * 0.5f + 1;
}

__global__ void mark(float *x)
{
    x[(blockIdx.x * blockDim.x + threadIdx.x) * 1024] = 0;
}

int main(int, char **argv)
{
    float *cells;
    if (cudaMallocManaged(&cells, 16 << 20))
        return 1;
    auto slow = [&] { // clang-format off
        for (int i = 0; i < 4096; i++) cells[i * 1024] = 0; // cause: managed-memory
        scale<<<1056, 256>>>(cells, 4 << 20); // clang-format on
        cudaDeviceSynchronize();
    };
    auto fixed = [&] {
        mark<<<16, 256>>>(cells);
        scale<<<1056, 256>>>(cells, 4 << 20);
        cudaDeviceSynchronize();
    };
    return run(argv, slow, fixed, 10);
}
