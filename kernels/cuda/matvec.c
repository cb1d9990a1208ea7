#ifdef __CUDACC__

KERNEL(matvec)(const real *matrix, const real *x, real *y, size_t rows, size_t columns)
{
    size_t row = thread_index();
    if (row >= rows)
        return;
    real sum = 0;
    for (size_t column = 0; column < columns; column++)
        sum += matrix[row * columns + column] * x[column];
    y[row] = sum;
}

/* A block of four warps for each row. */
KERNEL(matvec_tuned)
(const real *__restrict__ matrix, const real *__restrict__ x, real *y, size_t columns)
{
    using packet = Packet<real>;
    const real *row = matrix + blockIdx.x * columns;
    real sum = 0;
    if (columns % packet::size) {
#pragma unroll 1
        for (size_t column = threadIdx.x; column < columns; column += 128)
            sum += row[column] * x[column];
    } else {
#pragma unroll 4
        for (size_t at = threadIdx.x; at < columns / packet::size; at += 128) {
            packet left = ((const packet *)row)[at], right = ((const packet *)x)[at];
            for (int i = 0; i < packet::size; i++)
                sum += left.values[i] * right.values[i];
        }
    }
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    __shared__ real sums[4];
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0)
        y[blockIdx.x] = sums[0] + sums[1] + sums[2] + sums[3];
}

#else
#include "kernels/cuda/backend.h"

static const char ptx[] = KP_MATVEC_PTX;

static void launch(void)
{
    KP_LAUNCH(matvec, kp_grid_over(kp_problem.rows), &kp_inputs[0], &kp_inputs[1], &kp_output,
              &kp_problem.rows, &kp_problem.columns);
}

static void launch_tuned(void)
{
    struct kp_grid grid = {{kp_problem.rows, 1}, {128, 1}};
    KP_LAUNCH(matvec_tuned, grid, &kp_inputs[0], &kp_inputs[1], &kp_output, &kp_problem.columns);
}

KP_CONTESTANT(native, "matvec", "native", "CUDA C, a thread per row", &kp_cuda, ptx, NULL, launch);
KP_CONTESTANT(tuned, "matvec", "tuned", "CUDA C, 128 threads per row", &kp_cuda, ptx, NULL,
              launch_tuned);

#endif
