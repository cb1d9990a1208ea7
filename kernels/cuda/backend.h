/* CUDA's driver API, on the default stream of device 0.
 *
 * A file in this folder holds its kernels under __CUDACC__ and its host code otherwise.
 * tools/generate-ptx compiles the kernels, once for each real type, into kernels/ptx/. The build
 * makes each file there a string in ptx.h.
 */
#pragma once

#include "kernels/harness/library.h"
#include "kernels/ptx.h"

#include <cuda.h>

extern const struct kp_backend kp_cuda;
extern struct kp_library kp_driver;

/* The problem's arrays on the device. */
extern CUdeviceptr kp_inputs[KP_INPUTS], kp_output;

#define KP_CUDA(function, ...) \
    kp_check_cuda(KP_FUNCTION(&kp_driver, function)(__VA_ARGS__), #function)
void kp_check_cuda(CUresult result, const char *function);

/* `host` may be NULL, which leaves it unset. */
CUdeviceptr kp_to_device(const void *host, size_t bytes);

struct kp_grid {
    size_t blocks[2];
    unsigned threads[2];
};

/* One thread for each of `count` elements, in blocks of the problem's size. */
static inline struct kp_grid kp_grid_over(size_t count)
{
    return (struct kp_grid){{kp_blocks_for(count, kp_block_size()), 1}, {kp_block_size(), 1}};
}

/* Takes the addresses of the kernel's arguments. Like the CUDA runtime, it looks the kernel up at
 * its first launch. */
#define KP_LAUNCH(name, grid, ...)                                \
    do {                                                          \
        static CUfunction kernel;                                 \
        kp_launch(&kernel, #name, grid, (void *[]){__VA_ARGS__}); \
    } while (0)
void kp_launch(CUfunction *kernel, const char *name, struct kp_grid grid, void **arguments);
