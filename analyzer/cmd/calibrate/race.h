/* Measures the machine's costs by racing a bare worker against recorded ones.
 *
 * The same launch can cost half as much again from one run to the next, which is more than
 * recording adds. So all workers stay resident on one core and take turns, and each figure is the
 * median over the rounds of what was measured side by side.
 */
#pragma once

#include "analyzer/explain/probe/costs.h"

#define KP_WORKER_OPTION "worker"

struct kp_calibration {
    const char *device;
    int64_t ns[KP_COST_COUNT]; /* KP_UNKNOWN for those that need CUPTI, if there is none */
};

/* Returns NULL, or why there is no calibration. */
const char *kp_run_race(struct kp_calibration *calibration, struct kp_pool *pool);
