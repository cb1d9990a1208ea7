/* The only list of APIs. Those of one API start in this order. */
#include "preload/core/backend.h"

#include <stddef.h>

#define BACKENDS(B) \
    B(cuda)         \
    B(cupti) B(opencl) B(vulkan) B(opengl) B(nvtx) B(taichi) B(ggml) B(kokkos) B(libc) B(twin)

#define DECLARE(name) extern struct kp_backend kp_##name##_backend;
BACKENDS(DECLARE)

#define ADDRESS(name) &kp_##name##_backend,
struct kp_backend *const kp_backends[] = {BACKENDS(ADDRESS) NULL};
