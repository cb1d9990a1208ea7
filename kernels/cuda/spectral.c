#ifdef __CUDACC__

/* Real and imaginary parts are taken alike. The first `cleared` parts become 0. */
KERNEL(scale)(real *parts, size_t count, double factor, int cleared)
{
    size_t i = thread_index();
    if (i < count)
        parts[i] = i < cleared ? 0 : parts[i] * (real)factor;
}

KERNEL(clear_first)(real *parts)
{
    parts[0] = parts[1] = 0;
}

#else
#include "kernels/cuda/toolkit.h"

static const char ptx[] = KP_SPECTRAL_PTX;

static CUdeviceptr spectrum;
static size_t parts;
static int forward, backward;

static void set_up(void)
{
    int rows = (int)kp_problem.rows, columns = (int)kp_problem.columns;
    int precision = kp_problem.doubles ? KP_FFT_DOUBLE : 0;
    parts = 2 * kp_problem.rows * (kp_problem.columns / 2 + 1);
    spectrum = kp_to_device(NULL, parts * kp_real_size());
    KP_CALL(&kp_cufft, cufftPlan2d, &forward, rows, columns, KP_FFT_R2C + precision);
    KP_CALL(&kp_cufft, cufftPlan2d, &backward, rows, columns, KP_FFT_C2R + precision);
}

static void scale(double factor, int cleared)
{
    KP_LAUNCH(scale, kp_grid_over(parts), &spectrum, &parts, &factor, &cleared);
}

/* With no `clear`, the first element-wise kernel does it. */
static void step(void (*clear)(void))
{
    KP_CALL_TYPED(&kp_cufft, cufftExecR2C, cufftExecD2Z, forward, kp_inputs[0], spectrum);
    scale(1 / (double)kp_problem.rows, clear ? 0 : 2);
    if (clear)
        clear();
    scale(1 / (double)kp_problem.columns, 0);
    KP_CALL_TYPED(&kp_cufft, cufftExecC2R, cufftExecZ2D, backward, spectrum, kp_output);
}

static void clear_by_copy(void)
{
    static const double zero[2];
    KP_CUDA(cuMemcpyHtoD, spectrum, zero, 2 * kp_real_size());
}

static void clear_after_sync(void)
{
    kp_cuda.wait();
    clear_by_copy();
}

static void clear_by_kernel(void)
{
    struct kp_grid one_thread = {{1, 1}, {1, 1}};
    KP_LAUNCH(clear_first, one_thread, &spectrum);
}

#define SPECTRAL(id, name, summary, clear) \
    static void launch_##id(void)          \
    {                                      \
        step(clear);                       \
    }                                      \
    KP_CONTESTANT(id, "spectral", name, summary, &kp_cuda, ptx, set_up, launch_##id)

SPECTRAL(native, "native", "an element-wise kernel writes it too", NULL);
SPECTRAL(copy, "copy", "copies it from the host", clear_by_copy);
SPECTRAL(sync_copy, "sync-copy", "waits, then copies it from the host", clear_after_sync);
SPECTRAL(kernel, "kernel", "a kernel of one thread writes it", clear_by_kernel);

#endif
