/* The same few calls, for programs that differ only in how they reach the driver. */
#pragma once

#include "tests/programs/check.h"

#include <cuda.h>

#define DRIVER_FUNCTIONS(F) \
    F(cuInit) F(cuModuleLoadData) F(cuModuleGetFunction) F(cuLaunchKernel) F(cuCtxSynchronize)

struct driver {
#define MEMBER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    DRIVER_FUNCTIONS(MEMBER)
};

#define LINKED(name) name,
#define LINKED_DRIVER (&(const struct driver){DRIVER_FUNCTIONS(LINKED)})

static inline CUfunction load_kernel(const struct driver *driver, const char *name)
{
    CUmodule module;
    CUfunction kernel;
    CHECK(driver->cuInit(0));
    CHECK(driver->cuModuleLoadData(&module, ""));
    CHECK(driver->cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

static inline void run_workload(const struct driver *driver)
{
    CUfunction kernel = load_kernel(driver, "work");
    for (int i = 0; i < 25; i++)
        CHECK(driver->cuLaunchKernel(kernel, 2, 3, 4, 32, 2, 1, 512, NULL, NULL, NULL));
    CHECK(driver->cuCtxSynchronize());
    puts("done");
    fflush(stdout);
}
