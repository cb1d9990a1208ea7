/* Tells the user's code from frameworks and the system, by path alone. */
#pragma once

#include "analyzer/model/timeline.h"

enum kp_framework {
    KP_CUDA_C,
    KP_TAICHI,
    KP_CUPY,
    KP_NUMBA,
    KP_PYTORCH,
    KP_TRITON,
    KP_JAX,
    KP_CUDA_JL,
    KP_OPENCL, /* called directly: it is known by the call, and not by a path */
    KP_PYOPENCL,
    KP_FRAMEWORKS
};

/* Whether the program makes its driver calls itself. */
static inline bool kp_is_bare(enum kp_framework framework)
{
    return framework == KP_CUDA_C || framework == KP_OPENCL;
}

/* From the least to the most likely to hold the line that the user would change. */
enum kp_owner {
    KP_OWNER_SYSTEM,    /* also the GPU frameworks, and code that they generate */
    KP_OWNER_PACKAGE,   /* any other installed package */
    KP_OWNER_ANONYMOUS, /* "<string>" and the like: `python -c`, but also generated code */
    KP_OWNER_USER,
};

/* A framework outside site-packages is known by the folder that its native code came from. */
struct kp_ownership {
    struct {
        const char *path;
        size_t size;
    } roots[KP_FRAMEWORKS];
};

void kp_ownership_init(struct kp_ownership *ownership, const struct kp_timeline *timeline);

enum kp_owner kp_module_owner(const struct kp_ownership *ownership, const char *path);
enum kp_owner kp_python_owner(const struct kp_ownership *ownership, const char *file);
enum kp_owner kp_native_source_owner(const char *file);

/* The framework that a module or Python file belongs to; KP_CUDA_C if none. */
enum kp_framework kp_framework_of(const struct kp_ownership *ownership, const char *path);
