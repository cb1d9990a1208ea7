/* A captured launch, copy or memset, with all that its arguments point to. */
#pragma once

#include "preload/cuda/call_ids.h"
#include "preload/cuda/driver.h"
#include "preload/twin/twin.h"

#include <cuda.h>

/* Calls the driver's function of this name, past our wrappers. */
#define KP_CU(name, ...) KP_CU_EXPANDED(name, __VA_ARGS__)
#define KP_CU_EXPANDED(name, ...)                                                     \
    ({                                                                                \
        static __typeof__(name) *kp_found;                                            \
        kp_found = kp_found ? kp_found : (__typeof__(name) *)kp_driver_symbol(#name); \
        kp_found ? (int)kp_found(__VA_ARGS__) : KP_DRIVER_NOT_FOUND;                  \
    })

/* The call that runs it in a stream, and the places in its arguments that each run fills in. */
struct kp_cuda_command {
    unsigned id;
    kp_entry *entry;
    uint64_t arguments[KP_MAX_ARGUMENTS];
    uint64_t *stream, *host;
    union {
        CUlaunchConfig config;
        CUDA_MEMCPY2D plane;
    };
};

extern const struct kp_twin_api kp_cuda_twin;
extern CUcontext kp_twin_context; /* the steps' */

/* Whether the driver can tell the sizes of a kernel's arguments. */
bool kp_can_capture_kernels(void);

/* For a call that has submitted work to this stream. It may refuse. */
struct kp_twin_operation kp_capture_command(const struct kp_twin_call *call, kp_entry *entry,
                                            const uint64_t *arguments, uint64_t stream);

/* Lets each captured kernel have as much dynamic shared memory as any launch of it took. */
void kp_raise_shared_memory_limits(void);
