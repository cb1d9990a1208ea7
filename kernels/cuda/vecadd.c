#ifdef __CUDACC__

KERNEL(add)(const real *a, const real *b, real *sum, size_t count)
{
    size_t i = thread_index();
    if (i < count)
        sum[i] = a[i] + b[i];
}

KERNEL(add_packets)(const real *__restrict__ a, const real *__restrict__ b, real *sum, size_t count)
{
    using packet = Packet<real>;
    size_t first = thread_index() * packet::size;
    if (first + packet::size > count) {
        for (size_t i = first; i < count; i++)
            sum[i] = a[i] + b[i];
        return;
    }
    packet left = *(const packet *)(a + first), right = *(const packet *)(b + first);
    for (int i = 0; i < packet::size; i++)
        left.values[i] += right.values[i];
    *(packet *)(sum + first) = left;
}

#else
#include "kernels/cuda/backend.h"

static const char ptx[] = KP_VECADD_PTX;

static void launch(void)
{
    KP_LAUNCH(add, kp_grid_over(kp_problem.rows), &kp_inputs[0], &kp_inputs[1], &kp_output,
              &kp_problem.rows);
}

static void launch_tuned(void)
{
    KP_LAUNCH(add_packets, kp_grid_over(kp_blocks_for(kp_problem.output.bytes, 16)), &kp_inputs[0],
              &kp_inputs[1], &kp_output, &kp_problem.rows);
}

KP_CONTESTANT(native, "vecadd", "native", "CUDA C, a thread per element", &kp_cuda, ptx, NULL,
              launch);
KP_CONTESTANT(tuned, "vecadd", "tuned", "CUDA C, 16 bytes per thread", &kp_cuda, ptx, NULL,
              launch_tuned);

#endif
