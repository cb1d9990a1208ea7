/* A profiler of the program's own. Built as a program, and as a plugin whose `main` is called.
 * It prints how many of its 25 kernels it saw. With SUBSCRIBE unset it only registers itself. */
#include "tests/programs/workload.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>

static int kernels;

static void provide(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(*size = 1 << 16);
    *max_records = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer, used, &record);)
        kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    free(buffer);
}

int main(void)
{
    CUpti_SubscriberHandle subscriber;
    CUmodule module;
    CUfunction kernel;
    CHECK(cuInit(0));
    if (getenv("SUBSCRIBE"))
        CHECK(cuptiSubscribe(&subscriber, (CUpti_CallbackFunc)(void (*)(void))getpid, NULL));
    CHECK(cuptiActivityRegisterCallbacks(provide, take));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(cuModuleLoadData(&module, ""));
    CHECK(cuModuleGetFunction(&kernel, module, "theirs"));
    for (int i = 0; i < 25; i++)
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    CHECK(cuCtxSynchronize());
    CHECK(cuptiActivityFlushAll(0));
    printf("%d\n", kernels);
    return fflush(stdout);
}
