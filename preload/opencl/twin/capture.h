#pragma once

#include "preload/opencl/calls.h"

/* As kp_cl_observe, under `kprobe native`. */
uint64_t kp_cl_observe_for_twin(enum kp_cl_call_id id, kp_entry *entry, uint64_t *arguments,
                                const void *caller);
