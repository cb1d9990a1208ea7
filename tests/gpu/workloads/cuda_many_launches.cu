// 185,000 launches in steps of 100, or as many steps as the argument says.
#include <cstdlib>

__global__ void bump(int *counter)
{
    ++*counter;
}

int main(int argc, char **argv)
{
    int *counter, value = 0, steps = argc > 1 ? atoi(argv[1]) : 1850;
    cudaMalloc(&counter, sizeof *counter);
    cudaMemset(counter, 0, sizeof *counter);
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < 100; i++)
            bump<<<1, 1>>>(counter);
        cudaMemcpy(&value, counter, sizeof value, cudaMemcpyDeviceToHost);
    }
    return value != 100 * steps;
}
