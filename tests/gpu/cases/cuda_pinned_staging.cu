// Pins a buffer for each upload (lupinemachines/lupine, pull request 208). The fix keeps one.
// verdict: host-bound
#include "turns.cuh"

constexpr size_t BYTES = 4 << 20;

int main(int, char **argv)
{
    std::vector<char> message(BYTES, 1);
    void *on_device, *kept;
    cudaMalloc(&on_device, BYTES);
    cudaMallocHost(&kept, BYTES);
    auto deliver = [&](void *staging) {
        memcpy(staging, message.data(), BYTES);
        cudaMemcpy(on_device, staging, BYTES, cudaMemcpyHostToDevice);
        work<<<256, 32>>>(20);
    };
    auto slow = [&] {
        void *staging;
        cudaMallocHost(&staging, BYTES); // cause: alloc-in-loop
        deliver(staging);
        cudaFreeHost(staging); // cause: alloc-in-loop
    };
    auto fixed = [&] { deliver(kept); };
    return run(argv, slow, fixed);
}
