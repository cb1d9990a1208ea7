// Asks for the free memory twice before every launch. The fix asks once.
// verdict: host-bound
#include "turns.cuh"

int main(int, char **argv)
{
    auto fixed = [] { work<<<256, 32>>>(4); };
    auto slow = [&] {
        for (size_t free_bytes, total_bytes, buffer = 0; buffer < 2; buffer++)
            cudaMemGetInfo(&free_bytes, &total_bytes); // cause: redundant-call
        fixed();
    };
    return run(argv, slow, fixed, 100);
}
