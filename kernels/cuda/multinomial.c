#ifdef __CUDACC__

__device__ real category_of(float uniform, const real *cumulative, size_t categories)
{
    unsigned low = 0, high = categories - 1;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (cumulative[middle] > uniform)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

KERNEL(draw_and_sample)(const real *cumulative, real *samples, size_t count, size_t categories)
{
    size_t i = thread_index();
    if (i < count)
        samples[i] = category_of(kp_uniform(i), cumulative, categories);
}

KERNEL(draw)(float *uniforms, size_t count)
{
    size_t i = thread_index();
    if (i < count)
        uniforms[i] = kp_uniform(i);
}

KERNEL(sample)
(const float *uniforms, const real *cumulative, real *samples, size_t count, size_t categories)
{
    size_t i = thread_index();
    if (i < count)
        samples[i] = category_of(uniforms[i], cumulative, categories);
}

#else
#include "kernels/cuda/backend.h"

static const char ptx[] = KP_MULTINOMIAL_PTX;

static CUdeviceptr uniforms;

static void launch(void)
{
    KP_LAUNCH(draw_and_sample, kp_grid_over(kp_problem.rows), &kp_inputs[0], &kp_output,
              &kp_problem.rows, &kp_problem.columns);
}

static void allocate(void)
{
    uniforms = kp_to_device(NULL, kp_problem.rows * sizeof(float));
}

static void launch_cached(void)
{
    struct kp_grid grid = kp_grid_over(kp_problem.rows);
    KP_LAUNCH(draw, grid, &uniforms, &kp_problem.rows);
    KP_LAUNCH(sample, grid, &uniforms, &kp_inputs[0], &kp_output, &kp_problem.rows,
              &kp_problem.columns);
}

static void launch_fresh(void)
{
    allocate();
    launch_cached();
    KP_CUDA(cuMemFree, uniforms);
}

KP_CONTESTANT(native, "multinomial", "native", "draws inside the kernel", &kp_cuda, ptx, NULL,
              launch);
KP_CONTESTANT(cached, "multinomial", "cached", "draws first, into a reused buffer", &kp_cuda, ptx,
              allocate, launch_cached);
KP_CONTESTANT(fresh, "multinomial", "fresh", "draws first, into a new buffer", &kp_cuda, ptx, NULL,
              launch_fresh);

#endif
