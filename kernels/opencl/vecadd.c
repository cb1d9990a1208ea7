#include "kernels/opencl/backend.h"

static const char code[] =
    "kernel void vecadd(global const real *a, global const real *b, global real *sum,\n"
    "                   ulong count) {\n"
    "    size_t i = get_global_id(0);\n"
    "    if (i < count) sum[i] = a[i] + b[i];\n"
    "}";

static void set_up(void)
{
    kp_opencl_pass(kp_problem.rows);
}

static void launch(void)
{
    kp_opencl_launch_over(kp_problem.rows);
}

KP_CONTESTANT(opencl, "vecadd", "opencl", "OpenCL C, a work-item per element", &kp_opencl, code,
              set_up, launch);
