// What every kernel may use. Each is compiled twice, with `real` as float and as double.
#include "kernels/harness/hash.h"

#define KERNEL(name) extern "C" __global__ void TYPED(name)

__device__ inline size_t thread_index()
{
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

// What one load instruction can fetch.
template <class Real> struct alignas(16) Packet {
    static constexpr int size = 16 / sizeof(Real);
    Real values[size];
};
