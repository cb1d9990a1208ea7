/* Counts and sums over the whole trace, in all and by source line and driver function. */
#pragma once

#include "analyzer/explain/sites.h"
#include "analyzer/util/spread.h"

struct kp_call_counts {
    uint64_t launches, graph_launches, syncs, scalar_reads, scalar_writes, fills;
    uint64_t transfers; /* copies that are neither scalar accesses nor kernel arguments */
    int64_t call_ns;    /* inside the calls */
    int64_t host_ns;    /* between each call and its thread's previous one */
};

struct kp_site_totals {
    const struct kp_site *site;
    struct kp_call_counts counts;
};

struct kp_function_totals {
    const char *name;
    struct kp_spread time;
};

struct kp_totals {
    struct kp_call_counts counts;
    uint64_t operations[KP_OPERATION_KINDS];
    uint64_t kernels_without_call, launches_without_kernel, escaped_calls;
    int64_t kernel_ns, busy_ns, span_ns; /* KP_UNKNOWN without device times */
    struct kp_spread host_gaps;
    KP_ARRAY(struct kp_site_totals) sites;         /* those that did something, busiest first */
    KP_ARRAY(struct kp_function_totals) functions; /* most time first */
};

void kp_add_up(struct kp_totals *totals, const struct kp_timeline *timeline,
               const struct kp_sites *sites, const uint8_t *roles, struct kp_pool *pool);

/* Whether the process put any work on a device. */
bool kp_has_gpu_work(const struct kp_timeline *timeline);
