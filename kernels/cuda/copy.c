#include "kernels/cuda/backend.h"

static void launch(void)
{
    KP_CUDA(cuMemcpyDtoDAsync, kp_output, kp_inputs[0], kp_problem.output.bytes, NULL);
}

KP_CONTESTANT(native, "copy", "native", "CUDA C, cuMemcpyDtoDAsync", &kp_cuda, NULL, NULL, launch);
