/* NVTX ranges of each kind around a step, with unmarked host work between them. */
#include "tests/standin/standin.h"

#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

static CUfunction kernel;

static void step(void)
{
    standin_work(20000);
    cuLaunchKernel(kernel, 1024, 1, 1, 128, 1, 1, 0, NULL, NULL, NULL);
    cuStreamSynchronize(NULL);
    standin_work(10000);
}

int main(void)
{
    CUmodule module;
    cuInit(0);
    cuModuleLoadData(&module, "");
    cuModuleGetFunction(&kernel, module, "k");

    nvtxDomainHandle_t domain = nvtxDomainCreateA("ours");
    nvtxEventAttributes_t registered = {
        .version = NVTX_VERSION,
        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
        .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
        .message.registered = nvtxDomainRegisterStringA(domain, "registered"),
    };
    for (int i = 0; i < 3; i++) {
        standin_work(1000000);
        nvtxRangeId_t started = nvtxRangeStartA("started");
        nvtxRangePushA("pushed");
        nvtxDomainRangePushEx(domain, &registered);
        step();
        nvtxRangePop(); /* before the other domain's range, which began later */
        nvtxDomainRangePop(domain);
        nvtxRangeEnd(started);
    }
    nvtxRangePushA("phase");
    for (int i = 0; i < 10; i++)
        step();
    nvtxRangePop();
    return nvtxRangePop() != NVTX_NO_PUSH_POP_TRACKING; /* one too many, as with no tool */
}
