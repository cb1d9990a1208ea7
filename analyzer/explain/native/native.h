/* The result of `kprobe native`: a ladder from the program down to its kernels. */
#pragma once

#include "analyzer/explain/analysis.h"
#include "trace/twin.h"

enum kp_ladder_rung {
    KP_LADDER_PROGRAM,
    KP_LADDER_TWIN, /* the first of enum kp_rung */
    KP_LADDER_KERNELS = KP_LADDER_TWIN + KP_RUNGS,
    KP_LADDER_RUNGS
};

struct kp_native {
    const struct kp_analysis *analysis; /* of the first run */
    struct kp_twin_result twin;
    struct kp_step_times ladder[KP_LADDER_RUNGS]; /* KP_UNKNOWN for a rung that has no time */
    int64_t estimates[KP_LADDER_RUNGS];           /* the model's, likewise */
    KP_ARRAY(struct kp_warning) warnings;
};

extern const char *const kp_check_names[];

/* Fills the ladder and the estimates, once there is a twin's result. */
void kp_build_ladder(struct kp_native *native, struct kp_pool *pool);
