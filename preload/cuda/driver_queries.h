/* What the recorder asks the driver. None of these waits for the device or touches a stream's work,
 * and each has a harmless answer where the driver lacks the function. */
#pragma once

#include "trace/records.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Returns false if no driver is loaded. */
bool kp_queries_init(void);

uint64_t kp_query_context(void);
bool kp_query_capturing(uint64_t stream);
/* A capture would break, so the answer for a stream that has one is true, as it mostly is. */
bool kp_query_non_blocking(uint64_t stream);

/* Drivers before CUDA 12.3 cannot name a handle. False until kp_queries_init. */
extern atomic_bool kp_can_query_names;
const char *kp_query_kernel_name(uint64_t handle);

enum kp_memory_kind {
    KP_MEMORY_PAGEABLE,
    KP_MEMORY_PINNED,
    KP_MEMORY_DEVICE,
    KP_MEMORY_MANAGED
};
enum kp_memory_kind kp_query_memory(uint64_t address);

/* The current context's device, whose properties go into the trace the first time it is seen. */
uint32_t kp_query_device(void);
