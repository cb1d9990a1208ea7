// Makes a cuBLAS handle for each product (Cytnx-dev/Cytnx, issue 1144). The fix keeps one.
// verdict: host-bound
#include "turns.cuh"

#include <cublas_v2.h>

int main(int, char **argv)
{
    float *x, *y, one = 1, zero = 0;
    cudaMalloc(&x, 4 << 20);
    cudaMemset(x, 0, 4 << 20);
    cudaMalloc(&y, 4 << 20);
    int failed = 0;
    auto multiply = [&](cublasHandle_t blas) {
        failed |= cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 128, 128, 128, &one, x, 128, x, 128,
                              &zero, y, 128);
    };
    auto slow = [&] {
        cublasHandle_t blas;
        cublasCreate(&blas); // cause: setup-in-loop
        multiply(blas);
        cublasDestroy(blas); // cause: setup-in-loop
    };
    cublasHandle_t kept = nullptr;
    auto fixed = [&] {
        if (!kept)
            cublasCreate(&kept);
        multiply(kept);
    };
    return run(argv, slow, fixed) | failed;
}
