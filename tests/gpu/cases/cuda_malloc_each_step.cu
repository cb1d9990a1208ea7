// Allocates its scratch buffer in every step. The fix keeps it.
// verdict: host-bound
#include "turns.cuh"

int main(int, char **argv)
{
    auto fixed = [] { work<<<256, 32>>>(40); };
    auto slow = [&] {
        void *scratch;
        cudaMalloc(&scratch, 64 << 20);
        fixed();
        cudaFree(scratch); // cause: alloc-in-loop
    };
    return run(argv, slow, fixed);
}
