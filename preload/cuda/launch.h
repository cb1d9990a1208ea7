/* A launch's arguments, whichever of its forms it took. */
#pragma once

#include "preload/base/hot.h"
#include "preload/core/known_launch.h"
#include "preload/cuda/calls.h"

#include <string.h>

enum {
    KP_LEGACY_STREAM = 1,
    KP_PER_THREAD_STREAM = 2
}; /* the driver's own values */

struct kp_launch {
    uint64_t kernel, stream;
    uint32_t sizes[KP_LAUNCH_SIZES];
};

/* The start of a CUlaunchConfig, for files that cannot include cuda.h. */
struct kp_launch_config {
    uint32_t sizes[KP_LAUNCH_SIZES];
    uint64_t stream;
};

struct kp_launch kp_read_indirect_launch(const char *signature, const uint64_t *argument);

/* Only for a launch that succeeded: the driver has then checked the pointers that are followed. */
KP_INLINE struct kp_launch kp_read_launch(const char *signature, const uint64_t *argument)
{
    if (signature[0] == 'C') {
        struct kp_launch_config config;
        memcpy(&config, (const void *)argument[0], sizeof config);
        struct kp_launch launch = {.kernel = argument[1], .stream = config.stream};
        memcpy(launch.sizes, config.sizes, sizeof launch.sizes);
        return launch;
    }
    if (signature[1] != 'g')
        return kp_read_indirect_launch(signature, argument);
    struct kp_launch launch = {.kernel = argument[0], .stream = argument[1 + KP_LAUNCH_SIZES]};
#pragma GCC unroll 7
    for (int i = 0; i < KP_LAUNCH_SIZES; i++)
        launch.sizes[i] = (uint32_t)argument[1 + i];
    return launch;
}

/* Stream 0 is one of the two default streams, by the variant of the call. */
static inline uint64_t kp_named_stream(uint64_t stream, uint32_t traits)
{
    return stream ? stream : traits & KP_PER_THREAD ? KP_PER_THREAD_STREAM : KP_LEGACY_STREAM;
}
