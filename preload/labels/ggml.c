/* ggml, under llama.cpp, names its Vulkan pipelines only if it is asked to. */
#include "preload/core/backend.h"

#include <stdlib.h>

static void prepare(const char *library)
{
    (void)library;
    setenv("GGML_VK_DEBUG_MARKERS", "1", 0);
}

struct kp_backend kp_ggml_backend = {.prepare = prepare};
