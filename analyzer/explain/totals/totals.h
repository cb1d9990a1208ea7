/* Counts and sums over the whole trace, in all and by source line and driver function. */
#pragma once

#include "analyzer/explain/totals/kernels.h"

struct kp_call_counts {
    uint64_t launches, graph_launches, syncs, scalar_reads, scalar_writes, fills;
    uint64_t transfers; /* copies that are neither scalar accesses nor kernel arguments */
    int64_t call_ns;    /* inside the calls */
    int64_t host_ns;    /* between each call and its thread's previous one */
};

struct kp_site_totals {
    const struct kp_site *site;
    struct kp_call_counts counts;
    uint64_t submissions;
    struct kp_stretch submitting; /* from the first of them to the last */
};

struct kp_function_totals {
    const char *name;
    struct kp_spread time;
};

struct kp_totals {
    struct kp_call_counts counts;
    uint64_t calls, operations[KP_OPERATION_KINDS];
    uint64_t kernels_without_call, launches_without_kernel, escaped_calls;
    uint64_t between_windows; /* launches, copies and memsets that were not to be timed */
    uint64_t never_timed;     /* launches among those, of kernels that no window saw */
    int64_t kernel_ns, busy_ns, span_ns; /* KP_UNKNOWN without device times */
    bool estimated;                      /* those three, from the work that was timed */
    struct kp_spread host_gaps;
    KP_ARRAY(struct kp_site_totals) sites;         /* those that did something, busiest first */
    KP_ARRAY(struct kp_function_totals) functions; /* most time first */
};

struct kp_adder *kp_start_adding(const struct kp_timeline *timeline, const struct kp_sites *sites);
void kp_add_part(struct kp_adder *adder, const struct kp_part *part, const uint8_t *roles);

/* Frees the adder. */
void kp_finish_adding(struct kp_adder *adder, struct kp_totals *totals,
                      const struct kp_untimed *untimed, struct kp_pool *pool);

/* Whether the process put any work on a device. */
bool kp_has_gpu_work(const struct kp_timeline *timeline);

/* Whether it has none, and is known not to miss any. */
bool kp_did_nothing(const struct kp_timeline *timeline);
