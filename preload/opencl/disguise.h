/* Timing needs profiling on each queue, and a reference to each event. This adds the first, and
 * hides both from the program. */
#pragma once

#include "preload/opencl/calls.h"

/* Makes any call in the table. It may be nested in itself, as under a second preload. */
uint64_t kp_cl_forward_disguised(enum kp_cl_call_id id, kp_entry *entry, const uint64_t *arguments);
