/* Finds the repeating step of another profiler's trace, which lacks the stacks that show loops.
 *
 * Each launch, copy and wait is reduced to a token: its thread, stack and kernel. Any token, or
 * pair of consecutive tokens, that recurs at regular distances is an anchor of some loop. The
 * anchor that covers the most time finds the phase, and the slowest one in that phase the step.
 */
#pragma once

#include "analyzer/explain/loops/loops.h"

struct kp_period {
    size_t repetitions;      /* 0 if there is no loop */
    KP_ARRAY(uint32_t) cuts; /* the calls with which steps begin; the last one only ends a step */
};

/* Looks at the calls from `first` up to `end`. `done` gives, for each call, the time by which it,
 * the calls before it and all their operations had ended. */
void kp_find_period(struct kp_period *period, const struct kp_timeline *timeline,
                    const uint8_t *roles, const int64_t *done, uint32_t first, uint32_t end,
                    struct kp_pool *pool);

/* Equal for names that differ only in their numbers, as "batch 7" and "batch 8" do. */
uint64_t kp_range_family(const char *name);

/* The name of one of the outermost ranges that recur and hold nearly all the work, or NULL. */
const char *kp_find_step_ranges(const struct kp_timeline *timeline);
