#pragma once

#include "preload/cuda/calls.h"

/* As kp_intercept, under `kprobe native`. */
int kp_intercept_for_twin(unsigned id, kp_entry *entry, const uint64_t *arguments,
                          const void *caller);
