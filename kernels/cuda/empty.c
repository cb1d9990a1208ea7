#ifdef __CUDACC__

KERNEL(empty)()
{
}

#else
#include "kernels/cuda/backend.h"

static const char ptx[] = KP_EMPTY_PTX;

static void launch(void)
{
    KP_LAUNCH(empty, kp_grid_over(1), NULL);
}

KP_CONTESTANT(native, "empty", "native", "CUDA C", &kp_cuda, ptx, NULL, launch);

#endif
