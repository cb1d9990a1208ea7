/* How often things happen in a step. No time enters into it, so a rerun gives the same counts. */
#pragma once

#include "analyzer/explain/analysis.h"

struct kp_counter {
    const char *name;
    uint32_t categories, roles; /* sets, of which a call must be in one */
    uint8_t operation_kind;     /* if not 0, it counts timed operations instead */
};

/* Ends with a NULL name. */
extern const struct kp_counter kp_counters[];

struct kp_step_count {
    size_t steps; /* that could be counted; 0 if the device times are missing */
    uint64_t median, most, total;
    uint32_t site; /* the one with the largest part of the total */
    uint64_t site_total;
};

/* Counts in the loop's steps but for the first tenth, or with no loop in the whole window. */
struct kp_step_count kp_count_per_step(const struct kp_analysis *analysis,
                                       const struct kp_counter *counter);
