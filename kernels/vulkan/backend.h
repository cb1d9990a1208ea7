/* Vulkan, on one compute queue of the first GPU, or else of the first device of any kind.
 *
 * Launches are recorded with a barrier after each, and submitted when the step reads or waits, or
 * when many have gathered. A shader is given the inputs, the output, and the problem's sizes.
 */
#pragma once

#include "kernels/harness/harness.h"

extern const struct kp_backend kp_vulkan;

/* For a contestant's set-up. The shader's entry point has this name. */
void kp_vulkan_use(const char *name, const uint32_t *code, size_t bytes, unsigned width,
                   unsigned height);

/* Reads back the first input instead of the output. */
void kp_vulkan_read_input(void);

/* In groups. */
void kp_vulkan_launch(size_t width, size_t height);
