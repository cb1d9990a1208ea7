/* Everything that a report says about one process. */
#pragma once

#include "analyzer/explain/explanation.h"
#include "analyzer/explain/loops/step_counts.h"
#include "analyzer/explain/totals/kernels.h"
#include "analyzer/explain/totals/totals.h"

#include <math.h>

struct kp_analysis {
    struct kp_timeline *timeline;
    const char *command;                       /* as a shell would take it */
    const char *brief_command;                 /* with absolute paths cut to their last part */
    int64_t pid, rank, local_rank, world_size; /* or KP_UNKNOWN */
    struct kp_sites sites;
    struct kp_stacks stacks;
    const uint8_t *roles;
    struct kp_totals totals;
    kp_kernels kernels, graphs;
    struct kp_loops loops;                    /* none in another profiler's trace */
    uint32_t loop;                            /* the one that was chosen, or KP_NONE */
    struct kp_step_count counts[KP_COUNTERS]; /* if they were asked for */
    struct kp_explanation explanation;
    struct kp_pool pool;
};

/* Adds its doubts to the timeline's warnings. Returns false if the chosen range or loop is not
 * there. */
bool kp_analyze(struct kp_analysis *analysis, struct kp_timeline *timeline,
                const struct kp_window_choice *choice);
void kp_analysis_deinit(struct kp_analysis *analysis);

/* Its part of all kernels' time over the whole run; NaN if either is not known. */
static inline double kp_share_of_kernel(const struct kp_analysis *analysis,
                                        const struct kp_kernel *kernel)
{
    return kernel->total_ns == KP_UNKNOWN || analysis->totals.kernel_ns <= 0
               ? NAN
               : fmin((double)kernel->total_ns / (double)analysis->totals.kernel_ns, 1);
}
