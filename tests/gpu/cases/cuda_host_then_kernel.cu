// 200 µs of host work, a 100 µs kernel and a sync. The fix drops the sync.
// verdict: host-bound
#include "turns.cuh"

int main(int, char **argv)
{
    auto fixed = [] {
        busy(200);
        work<<<256, 32>>>(100);
    };
    auto slow = [&] {
        fixed();
        cudaDeviceSynchronize(); // cause: sync-in-loop
    };
    return run(argv, slow, fixed);
}
