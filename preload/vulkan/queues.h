/* Submits and waits. Each submit signals an event of our own making, which stands in the trace for
 * its fence and its semaphores. */
#pragma once

#include "preload/vulkan/api.h"

/* A command is recorded before its queue is known. This is the one that its family used last. */
uint32_t kp_vk_likely_stream(struct kp_vk_device *device, uint32_t family);
