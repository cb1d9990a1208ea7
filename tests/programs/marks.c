/* NVTX ranges for scripts. */
#include "preload/base/symbols.h"

#include <nvtx3/nvToolsExt.h>

KP_EXPORT void push(const char *name);
KP_EXPORT void pop(void);

void push(const char *name)
{
    nvtxRangePushA(name);
}

void pop(void)
{
    nvtxRangePop();
}
