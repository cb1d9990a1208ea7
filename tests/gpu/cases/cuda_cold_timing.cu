// Times one first launch with events. The fix times a later one.
// verdict: startup
#include "turns.cuh"

static float time_one_launch()
{
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    work<<<256, 32>>>(10); // cause: cold-measurement
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, stop);
    return milliseconds;
}

int main(int, char **argv)
{
    say("ready");
    float cold = 0;
    while (await_turn()) {
        cold = cold ? cold : time_one_launch();
        report(cold * 1e6, strcmp(argv[1], "race") ? 0 : cold / time_one_launch());
    }
    return cudaGetLastError();
}
