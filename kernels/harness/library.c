#include "kernels/harness/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* A toolkit's libraries are often not on the loader's path. */
static void *open_library(const char *file)
{
    const char *toolkit = getenv("CUDA_HOME");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/lib64/%s", toolkit ? toolkit : "/usr/local/cuda", file);
    void *handle = dlopen(file, RTLD_NOW);
    return handle ? handle : dlopen(path, RTLD_NOW);
}

void *kp_find_function(struct kp_library *library, const char *name)
{
    for (const char *const *file = library->files; *file && !library->handle; file++)
        library->handle = open_library(*file);
    if (!library->handle)
        kp_skip("%s is missing; %s", library->files[0], library->remedy);
    void *function = dlsym(library->handle, name);
    if (!function)
        kp_skip("this machine's %s lacks %s", library->files[0], name);
    return function;
}
