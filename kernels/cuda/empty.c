#ifdef __CUDACC__

KERNEL(empty)()
{
}

#else
#include "kernels/cuda/backend.h"

KP_EMBED(ptx, "kernels/ptx/empty.ptx");

static void launch(void)
{
    KP_LAUNCH(empty, kp_grid_over(1), NULL);
}

KP_CONTESTANT(native, "empty", "native", "CUDA C", &kp_cuda, ptx, NULL, launch);

#endif
