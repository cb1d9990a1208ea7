#include "kernels/cuda/backend.h"

static void set_up(void)
{
    kp_output = kp_inputs[0];
}

KP_CONTESTANT(native, "scalar", "native", "CUDA C, cuMemcpy", &kp_cuda, NULL, set_up, NULL);
