#include "kernels/opencl/backend.h"

static const char code[] =
    "kernel void matmul(global const real *a, global const real *b, global real *product,\n"
    "                   ulong side) {\n"
    "    int size = side, row = get_global_id(1), column = get_global_id(0);\n"
    "    if (row >= size || column >= size) return;\n"
    "    real sum = 0;\n"
    "    for (int k = 0; k < size; k++)\n"
    "        sum += a[(size_t)row * size + k] * b[(size_t)k * size + column];\n"
    "    product[(size_t)row * size + column] = sum;\n"
    "}";

static void set_up(void)
{
    kp_opencl_pass(kp_problem.rows);
}

static void launch(void)
{
    kp_opencl_launch(kp_problem.rows, kp_problem.rows, kp_problem.block[0], kp_problem.block[1]);
}

KP_CONTESTANT(opencl, "matmul", "opencl", "OpenCL C, a work-item per element", &kp_opencl, code,
              set_up, launch);
