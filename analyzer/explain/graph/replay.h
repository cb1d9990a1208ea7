/* Runs the window again under a plan, by the equations in graph.h. */
#pragma once

#include "analyzer/explain/graph/graph.h"
#include "analyzer/explain/loops/window.h"

/* When everything happens in the latest replay. What lies between the window's runs of steps is not
 * replayed, so each run starts afresh. */
struct kp_schedule {
    const struct kp_graph *graph;
    const struct kp_window *window;
    const struct kp_plan *plan;
    bool from_rest;
    int64_t *entries, *exits; /* by call */
    int64_t *finishes;        /* by operation */
    struct kp_step *steps;    /* the window's, with their new times */
    int64_t duration;
};

/* For replays from the state that the recording was in when the window began. Under the measured
 * plan this gives back the recording, and under the untraced plan the run as it would have been. */
struct kp_schedule kp_schedule_in_place(const struct kp_graph *graph,
                                        const struct kp_window *window, struct kp_pool *pool);

/* For replays from rest, one step before the window. Predictions use this, so that the host's lead
 * over the device, or a backlog from start-up, neither hides a gain nor fakes one. */
struct kp_schedule kp_schedule_from_rest(const struct kp_graph *graph,
                                         const struct kp_window *window, struct kp_pool *pool);

/* Returns the schedule. */
struct kp_schedule *kp_replay(struct kp_schedule *schedule, const struct kp_plan *plan);

int64_t kp_median_replayed_step(const struct kp_schedule *schedule);

/* The operation among these that finishes last, or KP_NONE. */
uint32_t kp_last_to_finish(const struct kp_schedule *schedule, struct kp_links links);

/* Takes a call and its operations out of a plan. The gap before it stays. */
void kp_remove_call(struct kp_plan *plan, const struct kp_timeline *timeline, uint32_t index);
