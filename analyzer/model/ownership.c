#include "analyzer/model/ownership.h"

#include "analyzer/util/text.h"

#include <string.h>

static const struct {
    const char *const installed[5]; /* parts of its paths */
    const char *core;               /* the part of a native module's path that follows its root */
} frameworks[KP_FRAMEWORKS] = {
    [KP_TAICHI] = {{"-packages/taichi/"}, "_lib/core/taichi_python"},
    [KP_CUPY] = {{"-packages/cupy"}, "_core/core.cpython"},
    [KP_NUMBA] = {{"-packages/numba"}, "_dispatcher.cpython"},
    [KP_PYTORCH] = {{"-packages/torch/", "/libtorch_", "/torchinductor_", "^torch/"},
                    "lib/libtorch_python"},
    [KP_TRITON] = {{"-packages/triton/", "/__triton_launcher", "/.triton/", "^triton/"}, NULL},
    [KP_JAX] = {{"-packages/jax/", "-packages/jaxlib/", "-packages/jax_"}, NULL},
    [KP_CUDA_JL] = {{"/libjulia", "/.julia/", "/lib/julia/"}, NULL},
    [KP_PYOPENCL] = {{"-packages/pyopencl/", "<pyopencl "}, NULL},
};

void kp_ownership_init(struct kp_ownership *ownership, const struct kp_timeline *timeline)
{
    *ownership = (struct kp_ownership){0};
    KP_EACH (module, timeline->modules)
        for (int framework = 0; framework < KP_FRAMEWORKS; framework++) {
            const char *core = frameworks[framework].core;
            const char *found = core ? strstr(module->path, core) : NULL;
            if (found && found > module->path && found[-1] == '/') {
                ownership->roots[framework].path = module->path;
                ownership->roots[framework].size = (size_t)(found - module->path);
            }
        }
}

enum kp_framework kp_framework_of(const struct kp_ownership *ownership, const char *path)
{
    for (int framework = KP_CUDA_C + 1; framework < KP_FRAMEWORKS; framework++) {
        size_t root = ownership->roots[framework].size;
        if (kp_contains_any(path, frameworks[framework].installed) ||
            (root && strncmp(path, ownership->roots[framework].path, root) == 0))
            return framework;
    }
    return KP_CUDA_C;
}

enum kp_owner kp_module_owner(const struct kp_ownership *ownership, const char *path)
{
    static const char *const folders[] = {"^/lib", "^/usr/lib", "-packages/", "/lib/python3", NULL};
    static const char *const files[] = {"^python",      "^libpython",   "^libffi",
                                        "^libc.so",     "^libstdc++",   "^libgomp",
                                        "^libkprobe",   "^libcuda.",    "^libcudart",
                                        "^libcupti",    "^libcublas",   "^libcudnn",
                                        "^libcufft",    "^libcurand",   "^libcusolver",
                                        "^libcusparse", "^libcutensor", "^libnccl",
                                        "^libnvinfer",  "^libOpenCL",   NULL};
    return kp_framework_of(ownership, path) || kp_contains_any(path, folders) ||
                   kp_contains_any(basename(path), files)
               ? KP_OWNER_SYSTEM
               : KP_OWNER_USER;
}

enum kp_owner kp_python_owner(const struct kp_ownership *ownership, const char *file)
{
    /* The PyTorch profiler gives paths relative to sys.path. */
    static const char *const support[] = {"^<frozen ",
                                          "-packages/numpy/",
                                          "-packages/cuda/",
                                          "-packages/pycuda/",
                                          "^numpy/",
                                          "^contextlib.py",
                                          "^functools.py",
                                          "^threading.py",
                                          "^runpy.py",
                                          "^copy.py",
                                          NULL};
    if (kp_framework_of(ownership, file) || kp_contains_any(file, support))
        return KP_OWNER_SYSTEM;
    if (strstr(file, "-packages/"))
        return KP_OWNER_PACKAGE;
    if (strstr(file, "/lib/python3") || strstr(file, "/lib64/python3"))
        return KP_OWNER_SYSTEM;
    return *file == '<' && !kp_has_prefix(file, "<ipython-input") ? KP_OWNER_ANONYMOUS
                                                                  : KP_OWNER_USER;
}

enum kp_owner kp_native_source_owner(const char *file)
{
    static const char *const system[] = {"^/usr/include/",
                                         "^/usr/lib/",
                                         "^/usr/local/cuda",
                                         "/include/c++/",
                                         "/include/cccl/",
                                         "/include/cub/",
                                         "/include/thrust/",
                                         "/include/crt/",
                                         "/CL/",
                                         "/include/cuda_runtime",
                                         "tmpxft_",
                                         ".cudafe1.stub.c",
                                         "-packages/",
                                         NULL};
    return kp_contains_any(file, system) ? KP_OWNER_SYSTEM : KP_OWNER_USER;
}
