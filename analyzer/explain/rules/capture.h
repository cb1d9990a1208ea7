/* The fix that launch-bound and device-gaps share: launches replayed as CUDA graphs. */
#pragma once

#include "analyzer/explain/rules/rule.h"

/* Whether the GPU waits more for the host than for itself. */
bool kp_host_is_behind(const struct kp_inquiry *inquiry);

/* Adds the finding, if the steps hold runs of launches that a graph could replace. `reach`
 * says which Python stacks the fix covers, by their innermost frame; NULL stands for all. */
void kp_judge_capture(struct kp_inquiry *inquiry, const struct kp_wording *wording,
                      const bool *reach);
