// Two streams tied by an event, kept in step by a sync. The fix lets them overlap.
// verdict: gpu-bound
#include "turns.cuh"

int main(int, char **argv)
{
    cudaStream_t producer, consumer;
    cudaEvent_t produced;
    cudaStreamCreateWithFlags(&producer, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&consumer, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&produced, cudaEventDisableTiming);
    auto fixed = [&] {
        work<<<256, 32, 0, producer>>>(80);
        cudaEventRecord(produced, producer);
        cudaStreamWaitEvent(consumer, produced);
        work<<<256, 32, 0, consumer>>>(50);
    };
    auto slow = [&] {
        fixed();
        cudaStreamSynchronize(consumer); // cause: sync-in-loop
    };
    return run(argv, slow, fixed);
}
