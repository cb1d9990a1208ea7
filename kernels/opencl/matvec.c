#include "kernels/opencl/backend.h"

static const char code[] =
    "kernel void matvec(global const real *matrix, global const real *x, global real *y,\n"
    "                   ulong rows, ulong columns) {\n"
    "    size_t row = get_global_id(0);\n"
    "    if (row >= rows) return;\n"
    "    real sum = 0;\n"
    "    for (size_t column = 0; column < columns; column++)\n"
    "        sum += matrix[row * columns + column] * x[column];\n"
    "    y[row] = sum;\n"
    "}";

static void set_up(void)
{
    kp_opencl_pass(kp_problem.rows);
    kp_opencl_pass(kp_problem.columns);
}

static void launch(void)
{
    kp_opencl_launch_over(kp_problem.rows);
}

KP_CONTESTANT(opencl, "matvec", "opencl", "OpenCL C, a work-item per row", &kp_opencl, code, set_up,
              launch);
