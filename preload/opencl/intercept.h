/* The shim's path through an OpenCL call. */
#pragma once

#include "preload/opencl/calls.h"

/* Makes the call and records it. It may change `arguments`. */
uint64_t kp_cl_intercept(enum kp_cl_call_id id, kp_entry *entry, uint64_t *arguments,
                         const void *caller);

/* The part of that which records. The thread must be marked busy. */
uint64_t kp_cl_observe(enum kp_cl_call_id id, kp_entry *entry, uint64_t *arguments,
                       const void *caller);
