/* OpenCL, on one in-order queue of the first GPU, or else of the first device of any kind.
 *
 * A contestant's code has one kernel, named as its workload, in which `real` is the problem's type.
 * Its arguments are the inputs and the output that the problem has, and then any sizes.
 */
#pragma once

#include "kernels/harness/harness.h"

extern const struct kp_backend kp_opencl;

/* For a contestant's set-up: adds the kernel's next argument, a ulong. */
void kp_opencl_pass(uint64_t size);

/* Reads back the first input instead of the output. */
void kp_opencl_read_input(void);

/* One work-item for each of `width` by `height` elements, in groups of the given size. */
void kp_opencl_launch(size_t width, size_t height, size_t group_width, size_t group_height);

static inline void kp_opencl_launch_over(size_t count)
{
    kp_opencl_launch(count, 1, kp_block_size(), 1);
}
