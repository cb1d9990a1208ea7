/* cuBLAS stores columns first, so it sees each of our matrices transposed. */
#include "kernels/cuda/toolkit.h"

static void *handle;

static void set_up(void)
{
    KP_CALL(&kp_cublas, cublasCreate_v2, &handle);
}

static void multiply(void)
{
    int rows = (int)kp_problem.rows, columns = (int)kp_problem.columns;
    KP_CALL_TYPED(&kp_cublas, cublasSgemv_v2, cublasDgemv_v2, handle, KP_BLAS_TRANSPOSED, columns,
                  rows, kp_scalar(1), kp_inputs[0], columns, kp_inputs[1], 1, kp_scalar(0),
                  kp_output, 1);
}

/* It solves in place. */
static void solve(void)
{
    int size = (int)kp_problem.rows;
    KP_CUDA(cuMemcpyDtoDAsync, kp_output, kp_inputs[1], kp_problem.output.bytes, NULL);
    KP_CALL_TYPED(&kp_cublas, cublasStrsv_v2, cublasDtrsv_v2, handle, KP_BLAS_UPPER,
                  KP_BLAS_TRANSPOSED, 0, size, kp_inputs[0], size, kp_output, 1);
}

KP_CONTESTANT(matvec, "matvec", "cublas", "cuBLAS gemv", &kp_cuda, NULL, set_up, multiply);
KP_CONTESTANT(trisolve, "trisolve", "cublas", "cuBLAS trsv", &kp_cuda, NULL, set_up, solve);
