#include "analyzer/frameworks/ownership.h"

#include "analyzer/util/text.h"

#include <string.h>

void kp_ownership_init(struct kp_ownership *ownership, const struct kp_timeline *timeline)
{
    *ownership = (struct kp_ownership){0};
    KP_EACH (module, timeline->modules)
        for (int i = 0; i < KP_FRAMEWORK_COUNT; i++) {
            const char *core = kp_frameworks[i]->core;
            const char *found = core ? strstr(module->path, core) : NULL;
            if (found && found > module->path && found[-1] == '/') {
                ownership->roots[i].path = module->path;
                ownership->roots[i].size = (size_t)(found - module->path);
            }
        }
}

const struct kp_framework *kp_framework_of(const struct kp_ownership *ownership, const char *path)
{
    for (int i = 0; i < KP_FRAMEWORK_COUNT; i++) {
        size_t root = ownership->roots[i].size;
        if (kp_contains_any(path, kp_frameworks[i]->paths) ||
            (root && strncmp(path, ownership->roots[i].path, root) == 0))
            return kp_frameworks[i];
    }
    return NULL;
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

bool *kp_find_own_modules(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    struct kp_ownership ownership;
    kp_ownership_init(&ownership, timeline);
    bool *own = KP_NEW(pool, bool, timeline->modules.count);
    for (size_t i = 1; i < timeline->modules.count; i++)
        own[i] = kp_module_owner(&ownership, timeline->modules.items[i].path) == KP_OWNER_USER;
    return own;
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
