#include "kernels/opencl/backend.h"

KP_CONTESTANT(opencl, "scalar", "opencl", "OpenCL C, a blocking read or write", &kp_opencl, NULL,
              kp_opencl_read_input, NULL);
