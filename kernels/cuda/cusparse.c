/* The dense lower triangle, stored as a sparse matrix in compressed rows. */
#include "kernels/cuda/toolkit.h"
#include "kernels/harness/arrays.h"

static void *handle, *matrix, *right_side, *result, *plan;
static CUdeviceptr buffer;

#define SYSTEM handle, 0, kp_scalar(1), matrix, right_side, result, kp_problem.doubles, 0, plan

static void compress(void)
{
    size_t size = kp_problem.rows, count = size * (size + 1) / 2;
    if (count > INT32_MAX)
        kp_give_up("the triangle is too large for 32-bit indices");
    int *offsets = kp_allocate((size + 1) * sizeof *offsets);
    int *indices = kp_allocate(count * sizeof *indices);
    struct kp_array values = kp_new_array(count);
    for (size_t row = 0, at = 0; row < size; row++) {
        for (size_t column = 0; column <= row; column++, at++) {
            indices[at] = (int)column;
            kp_set(&values, at, kp_get(&kp_problem.inputs[0], row * size + column));
        }
        offsets[row + 1] = (int)at;
    }
    KP_CALL(&kp_cusparse, cusparseCreateCsr, &matrix, (int64_t)size, (int64_t)size, (int64_t)count,
            kp_to_device(offsets, (size + 1) * sizeof *offsets),
            kp_to_device(indices, count * sizeof *indices), kp_to_device(values.host, values.bytes),
            KP_SPARSE_INDEX_32, KP_SPARSE_INDEX_32, 0, kp_problem.doubles);
    /* Attribute 0 is the triangle, and 0 the lower; 1 is the diagonal, and 0 a stored one. */
    for (int attribute = 0; attribute < 2; attribute++)
        KP_CALL(&kp_cusparse, cusparseSpMatSetAttribute, matrix, attribute, &(int){0}, sizeof(int));
}

static void analyse(void)
{
    KP_CALL(&kp_cusparse, cusparseSpSV_analysis, SYSTEM, buffer);
}

static void set_up(void)
{
    int64_t size = (int64_t)kp_problem.rows;
    size_t bytes = 0;
    KP_CALL(&kp_cusparse, cusparseCreate, &handle);
    compress();
    KP_CALL(&kp_cusparse, cusparseCreateDnVec, &right_side, size, kp_inputs[1], kp_problem.doubles);
    KP_CALL(&kp_cusparse, cusparseCreateDnVec, &result, size, kp_output, kp_problem.doubles);
    KP_CALL(&kp_cusparse, cusparseSpSV_createDescr, &plan);
    KP_CALL(&kp_cusparse, cusparseSpSV_bufferSize, SYSTEM, &bytes);
    buffer = kp_to_device(NULL, bytes);
    analyse();
}

static void solve(void)
{
    KP_CALL(&kp_cusparse, cusparseSpSV_solve, SYSTEM);
}

static void analyse_and_solve(void)
{
    analyse();
    solve();
}

KP_CONTESTANT(reused, "trisolve", "cusparse", "cuSPARSE SpSV, analysed once", &kp_cuda, NULL,
              set_up, solve);
KP_CONTESTANT(repeated, "trisolve", "cusparse-analysis", "cuSPARSE SpSV, analysed each step",
              &kp_cuda, NULL, set_up, analyse_and_solve);
