/* The few entry points of cuBLAS, cuSPARSE and cuFFT that the references use. They are declared
 * here so that building takes none of those libraries' headers. */
#pragma once

#include "kernels/cuda/backend.h"

extern struct kp_library kp_cublas, kp_cusparse, kp_cufft;

/* The number 1 or 0 in the problem's type. */
const void *kp_scalar(bool one);

enum {
    KP_BLAS_TRANSPOSED = 1,
    KP_BLAS_UPPER = 1,
    KP_SPARSE_INDEX_32 = 2,
    KP_FFT_R2C = 0x2a,
    KP_FFT_C2R = 0x2c,
    KP_FFT_DOUBLE = 0x40, /* added to either */
};

typedef int kp_gemv(void *handle, int operation, int rows, int columns, const void *alpha,
                    CUdeviceptr matrix, int stride, CUdeviceptr x, int x_step, const void *beta,
                    CUdeviceptr y, int y_step);
typedef int kp_trsv(void *handle, int triangle, int operation, int unit_diagonal, int size,
                    CUdeviceptr matrix, int stride, CUdeviceptr x, int x_step);
int cublasCreate_v2(void **handle);
kp_gemv cublasSgemv_v2, cublasDgemv_v2;
kp_trsv cublasStrsv_v2, cublasDtrsv_v2;

/* A data type is 0 for float and 1 for double. */
#define KP_SOLVE_PARAMETERS                                                                       \
    void *handle, int operation, const void *alpha, void *matrix, void *right_side, void *result, \
        int type, int algorithm, void *plan
int cusparseCreate(void **handle);
int cusparseCreateCsr(void **matrix, int64_t rows, int64_t columns, int64_t count,
                      CUdeviceptr offsets, CUdeviceptr indices, CUdeviceptr values, int offset_type,
                      int index_type, int base, int type);
int cusparseSpMatSetAttribute(void *matrix, int attribute, void *value, size_t size);
int cusparseCreateDnVec(void **vector, int64_t size, CUdeviceptr values, int type);
int cusparseSpSV_createDescr(void **plan);
int cusparseSpSV_bufferSize(KP_SOLVE_PARAMETERS, size_t *bytes);
int cusparseSpSV_analysis(KP_SOLVE_PARAMETERS, CUdeviceptr buffer);
int cusparseSpSV_solve(KP_SOLVE_PARAMETERS);

typedef int kp_transform(int plan, CUdeviceptr from, CUdeviceptr to);
int cufftPlan2d(int *plan, int rows, int columns, int kind);
kp_transform cufftExecR2C, cufftExecC2R, cufftExecD2Z, cufftExecZ2D;

/* Calls the form for the problem's type. */
#define KP_CALL_TYPED(library, for_floats, for_doubles, ...)         \
    (kp_problem.doubles ? KP_CALL(library, for_doubles, __VA_ARGS__) \
                        : KP_CALL(library, for_floats, __VA_ARGS__))
