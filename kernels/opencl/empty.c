#include "kernels/opencl/backend.h"

static void launch(void)
{
    kp_opencl_launch_over(1);
}

KP_CONTESTANT(opencl, "empty", "opencl", "OpenCL C", &kp_opencl, "kernel void empty(void) {}", NULL,
              launch);
