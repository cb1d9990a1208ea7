/* What the same work would take with no framework around it. */
#pragma once

#include "analyzer/explain/graph/replay.h"

/* Plans the same kernels, bulk copies and memsets as plain C would launch them: no host work
 * between the calls, no other calls, and one wait in each step that has any. */
void kp_plan_native(struct kp_plan *plan, const struct kp_graph *graph,
                    const struct kp_window *window, const uint8_t *roles,
                    const struct kp_costs *costs);

/* Changes such a plan further, so that each step is one graph. */
void kp_plan_native_graph(struct kp_plan *plan, const struct kp_graph *graph,
                          const struct kp_window *window, const struct kp_costs *costs);
