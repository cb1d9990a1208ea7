// The host is well ahead of kernels that last 7 µs. The fix is a graph.
// verdict: gpu-bound
#include "turns.cuh"

int main(int, char **argv)
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    auto slow = [=] {
        for (int i = 0; i < 50; i++)
            work<<<256, 32, 0, stream>>>(7); // cause: device-gaps
        work<<<512, 32, 0, stream>>>(7);
    };
    cudaGraphExec_t graph = capture(stream, slow);
    return run(
        argv, slow, [=] { cudaGraphLaunch(graph, stream); }, 20);
}
