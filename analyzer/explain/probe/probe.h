/* Takes what recording added off the edges that it lengthened.
 *
 * The calibration says what recording and CUPTI add to each kind of call. Where the device was
 * timed in windows, the run itself says what the timing adds: first to launches and copies, then to
 * whole steps. Only neighbouring stretches are compared, since a host's speed drifts within
 * seconds.
 */
#pragma once

#include "analyzer/explain/graph/replay.h"

enum {
    KP_MOST_COST_SCALE = 3 /* launches slower than so many times the calibration's are waiting */
};

/* What CUPTI adds, in nanoseconds. */
struct kp_cupti_costs {
    int64_t launch, copy, sync, other; /* inside a call */
    int64_t sync_wake, read_wake, kernel_gap;
};

struct kp_probe {
    struct kp_cupti_costs timed, resting;
    /* A step's length without kprobe, for each nanosecond that it takes between the windows. */
    double resting_factor;
};

/* Fills the graph's untraced plan, and notes in `costs` those that the trace showed. */
struct kp_probe kp_remove_probe(struct kp_graph *graph, const struct kp_window *window,
                                struct kp_costs *costs);

/* The rest of that, where the costs say that commands were stamped. */
struct kp_probe kp_remove_stamps(struct kp_graph *graph, const struct kp_window *window,
                                 const struct kp_costs *costs);

/* Calibrated costs are typical, not exact, so they never take more than most of a delay. */
static inline int64_t kp_less_typical(int64_t delay, int64_t cost)
{
    return delay - KP_MAX(KP_MIN(cost, delay / 4 * 3), 0);
}

/* How much longer this kind of call takes just inside the windows than just outside, or KP_UNKNOWN.
 */
int64_t kp_measure_timing(const struct kp_timeline *timeline, enum kp_category category,
                          int64_t longest);

/* Scales the host's time in the untraced plan
 * by what it takes for `resting` to agree with the steps around the windows. Spoils `resting`, and
 * returns the probe's `resting_factor`. */
double kp_fit_to_neighbours(struct kp_graph *graph, const struct kp_window *window,
                            struct kp_plan *resting);
