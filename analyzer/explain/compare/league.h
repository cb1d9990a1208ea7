/* Contestants that ran the same problem in turns, each set against the reference. */
#pragma once

#include "analyzer/explain/compare/fairness.h"

/* What a step includes. */
struct kp_step_kind {
    const char *name, *actions, *meaning;
};

struct kp_setting {
    uint64_t rows, columns;
    const char *type;
    uint32_t block[2];
    const struct kp_step_kind *step;
};

enum kp_outcome {
    KP_RAN,
    KP_SKIPPED, /* the machine lacks something that it needs */
    KP_FAILED,
    KP_OUTCOMES
};

extern const char *const kp_outcome_names[KP_OUTCOMES];

struct kp_entrant {
    const char *label; /* as the user would type it, with any settings of its own */
    const char *name;
    struct kp_setting setting;
    enum kp_outcome outcome;
    const char *summary; /* what it is; if it did not run, why not */
    bool on_cpu;

    /* Measured without kprobe. */
    kp_samples turns; /* the mean step of each */
    int64_t step_ns, first_step_ns;
    double spread; /* half the range of the middle half of the turns, over the step */
    double ratio;

    /* From a recording, fitted to that step. Without one, `side.runs` is empty. */
    struct kp_side side;
    int64_t recorded_step_ns;
    double bandwidth; /* bytes per nanosecond on the device, or NaN */
    bool explained;   /* whether `difference` is set */
    struct kp_difference difference;
};

struct kp_league {
    const char *workload, *device;
    int dimensions;
    struct kp_setting setting;
    double bytes; /* that the work must move on the device, or 0 if that is not its limit */
    KP_ARRAY(struct kp_entrant) entrants;      /* the reference comes first */
    const struct kp_entrant *reference;        /* NULL if none ran */
    KP_ARRAY(const struct kp_entrant *) order; /* those that ran, fastest first */
    kp_warnings warnings;
    struct kp_pool pool;
};

/* Once the turns and recordings are in. If the reference did not run, the next one stands in. */
void kp_rank_league(struct kp_league *league);
void kp_league_deinit(struct kp_league *league);
