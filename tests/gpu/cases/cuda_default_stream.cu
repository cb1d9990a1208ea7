// Clears on the legacy stream between four others (NVIDIA/cuopt, pull request 1858). The fix clears
// on each kernel's own stream.
// verdict: gpu-bound
#include "turns.cuh"

int main(int, char **argv)
{
    cudaStream_t streams[4];
    for (auto &stream : streams)
        cudaStreamCreate(&stream);
    float *x;
    cudaMalloc(&x, 4 << 20);
    auto step = [&](bool fixed) {
        for (int i = 0; i < 4; i++) {
            cudaMemsetAsync(x + i * 1024, 0, 4096, fixed ? streams[i] : 0); // cause: default-stream
            work<<<66, 128, 0, streams[i]>>>(100);
        }
        cudaDeviceSynchronize();
    };
    return run(
        argv, [&] { step(false); }, [&] { step(true); });
}
