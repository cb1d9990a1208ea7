#pragma once

#include "preload/cuda/calls.h"

/* Makes a call and records it. The thread must be marked busy, and then no longer is. */
int kp_observe(unsigned id, kp_entry *entry, const uint64_t *arguments, const void *caller);
