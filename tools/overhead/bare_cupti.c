/* The floor for any tool that times every operation: CUPTI's records, thrown away, and an empty
 * callback on launches, which is the least that ties a record to its call. The driver loads it
 * through CUDA_INJECTION64_PATH. */
#include "tests/programs/workload.h"

#include <cupti.h>

enum {
    BUFFER_SIZE = 1 << 20
};

static void provide(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = BUFFER_SIZE;
    *max_records = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(buffer);
}

static void ignore(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

int InitializeInjection(void);

int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber;
    CHECK(cuptiSubscribe(&subscriber, ignore, NULL));
    CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    CHECK(cuptiActivityRegisterCallbacks(provide, discard));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    return 1;
}
