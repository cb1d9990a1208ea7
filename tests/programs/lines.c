/* The comments at the ends of lines are the counts that the report must give for them. */
#include "tests/programs/workload.h"

static CUfunction kernel;

static inline __attribute__((always_inline)) void inlined(void)
{
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL)); // launches=12
}

static __attribute__((noinline)) void step(CUdeviceptr data)
{
    float value = 0;
    CHECK(cuLaunchKernel(kernel, 2, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL)); // launches=10
    inlined();
    for (int i = 0; i < 3; i++)
        CHECK(cuMemcpyDtoH(&value, data, sizeof value)); // reads=30 writes=0
    CHECK(cuMemcpyHtoD(data, &value, sizeof value));     // reads=0 writes=10
}

int main(void)
{
    kernel = load_kernel(LINKED_DRIVER, "work");
    CUdeviceptr data;
    CHECK(cuMemAlloc(&data, 1024));
    for (int i = 0; i < 10; i++)
        step(data);
    inlined();
    inlined();
    CHECK(cuCtxSynchronize()); // syncs=1
    return 0;
}
