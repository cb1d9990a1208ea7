/* How much of the window a device worked. */
#pragma once

#include "analyzer/explain/graph/graph.h"
#include "analyzer/explain/loops/window.h"

/* How long the device of this ordinal, or any for KP_NONE, ran anything during the window. */
int64_t kp_busy_time(const struct kp_graph *graph, const struct kp_window *window, uint32_t device);
