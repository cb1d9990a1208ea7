/* Runs the window again under a plan, by the equations in graph.h.
 *
 * The replay starts from rest one step before the window, so that a backlog from start-up neither
 * hides a gain nor fakes one.
 */
#pragma once

#include "analyzer/explain/graph.h"
#include "analyzer/explain/window.h"

struct kp_replayed {
    int64_t duration, median_step;
};

struct kp_replayed kp_replay(const struct kp_graph *graph, const struct kp_window *window,
                             const struct kp_plan *plan);

/* Edits that the rules and the native floor share. */
void kp_remove_call(struct kp_plan *plan, const struct kp_timeline *timeline, uint32_t index);
