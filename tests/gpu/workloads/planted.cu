// A step of real host work, a kernel and a sync. The first two arguments give the size of each.
#include "../cases/turns.cuh"

#include <cstdlib>

__global__ void iterate(float *values, int rounds)
{
    float value = values[threadIdx.x];
    for (int i = 0; i < rounds; i++)
        value = value * 0.5F + 1;
    values[threadIdx.x] = value;
}

int main(int, char **argv)
{
    int host = atoi(argv[1]), device = atoi(argv[2]);
    float *values;
    cudaMalloc(&values, 128 * sizeof *values);
    auto step = [&] {
        volatile float value = 0;
        for (int i = 0; i < host; i++)
            value = value * 0.5F + 1;
        iterate<<<132, 128>>>(values, device);
        cudaDeviceSynchronize();
    };
    return run(argv + 2, step, step);
}
