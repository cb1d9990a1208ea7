/* One side of a comparison: the mean step over one or more runs of a program, without the probe.
 * It keeps nothing of the traces, so runs can be added one at a time. */
#pragma once

#include "analyzer/explain/compare/program.h"

/* Something that a step does. Figures are per step; a time that was not recorded is NaN. */
struct kp_tally {
    const char *name;
    double count, bytes, ns;
    struct kp_shape shape; /* of a kernel: the one that it spent most time in */
    double shape_ns;
};

/* In the order in which they first appear. */
typedef KP_ARRAY(struct kp_tally) kp_tallies;

struct kp_run {
    double step_ns;
    double within;  /* the variance of that mean, as the run's own stretches show it */
    double host_ns; /* the part of the step that depends on the host's speed */
    int64_t began, pid;
    bool is_even; /* that part is all but the same in every step */
};

struct kp_side {
    const char *command, *device, *tool, *driver, *python;
    KP_ARRAY(struct kp_run) runs;
    size_t steps;                /* over all runs */
    size_t loop_steps;           /* of the first run, warm-up included */
    struct kp_likeness likeness; /* of that run's loop; its `steps` is 0 if that is not known */
    struct kp_site site;         /* likewise */
    int64_t first_rank;          /* or KP_UNKNOWN */
    bool lacks_loop, lacks_device_times, has_ranks, mixes_commands, mixes_devices;
    KP_ARRAY(struct kp_warning) doubts; /* the traces' own warnings that bear on their times */

    double step_ns, accounts[KP_ACCOUNT_COUNT], queued_latency;
    double syncs;
    double crossing_bytes[2]; /* in bulk copies between host and device: pageable, and pinned */
    kp_tallies kernels, transfers;
    kp_tallies calls, call_kinds; /* by function, and by what they do; copies are no kind */
    struct kp_side_program program;
    struct kp_pool pool;
};

/* The analysis must have a window. `steps` is how many that holds, or 0 to go by its loop. */
void kp_add_run(struct kp_side *side, const struct kp_analysis *analysis, size_t steps);

/* Stretches the accounts to a step that was measured without kprobe. The device's times barely vary
 * between runs, so nearly all of the difference goes to the host's. */
void kp_fit_side(struct kp_side *side, double step_ns);

/* Per step, on the critical path or not; NaN if some were not timed. */
double kp_kernel_time(const struct kp_side *side);

/* The share of the step in which no kernel or bulk copy is on the critical path, or NaN. */
double kp_overhead_of(const struct kp_side *side);

const struct kp_tally *kp_find_tally(const kp_tallies *tallies, const char *name);
void kp_side_deinit(struct kp_side *side);
