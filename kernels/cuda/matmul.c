#ifdef __CUDACC__

KERNEL(matmul)(const real *a, const real *b, real *product, int size)
{
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= size || column >= size)
        return;
    real sum = 0;
    for (int k = 0; k < size; k++)
        sum += a[(size_t)row * size + k] * b[(size_t)k * size + column];
    product[(size_t)row * size + column] = sum;
}

#else
#include "kernels/cuda/backend.h"

static const char ptx[] = KP_MATMUL_PTX;

static void launch(void)
{
    const unsigned *block = kp_problem.block;
    int size = (int)kp_problem.rows;
    struct kp_grid grid = {
        {kp_blocks_for(kp_problem.rows, block[0]), kp_blocks_for(kp_problem.rows, block[1])},
        {block[0], block[1]}};
    KP_LAUNCH(matmul, grid, &kp_inputs[0], &kp_inputs[1], &kp_output, &size);
}

KP_CONTESTANT(native, "matmul", "native", "CUDA C, a thread per element", &kp_cuda, ptx, NULL,
              launch);

#endif
