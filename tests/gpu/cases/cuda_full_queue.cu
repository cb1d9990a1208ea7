// Launch calls take nearly all the time, because the queue is full. The fix is a graph.
// verdict: gpu-bound
#include "turns.cuh"

int main(int, char **argv)
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    auto slow = [=] {
        for (int i = 0; i < 100; i++)
            work<<<256, 32, 0, stream>>>(80); // tempting: device-gaps
        work<<<512, 32, 0, stream>>>(80);
    };
    cudaGraphExec_t graph = capture(stream, slow);
    return run(
        argv, slow, [=] { cudaGraphLaunch(graph, stream); }, 6);
}
