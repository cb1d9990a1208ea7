#include "preload/cuda/launch.h"

#include <cuda.h>

_Static_assert(offsetof(struct kp_launch_config, stream) == offsetof(CUlaunchConfig, hStream),
               "the two begin alike");

struct kp_launch kp_read_indirect_launch(const char *signature, const uint64_t *argument)
{
    struct kp_launch launch = {.kernel = argument[0]};
    if (signature[0] == 'L') {
        const CUDA_LAUNCH_PARAMS *list = (const void *)argument[0];
        launch.kernel = (uint64_t)list->function;
        memcpy(launch.sizes, (const char *)list + offsetof(CUDA_LAUNCH_PARAMS, gridDimX),
               sizeof launch.sizes);
        launch.stream = (uint64_t)list->hStream;
    } else if (strchr(signature, 'S')) {
        launch.stream = argument[strlen(signature) - 1];
    }
    return launch;
}
