/* How the latencies in the window's steps are distributed, as recorded. */
#pragma once

#include "analyzer/explain/analysis.h"

enum kp_latency {
    KP_LATENCY_CALL,
    KP_LATENCY_TO_START,
    KP_LATENCY_QUEUED,
    KP_LATENCY_KERNEL,
    KP_LATENCY_BLOCKED,
    KP_LATENCY_BETWEEN,
    KP_LATENCIES
};

enum {
    KP_BINS = 40
};

/* The bins are equally wide on a logarithmic scale from `low` to `high`. The first one also takes
 * the few samples below that, and the last one those above. */
struct kp_bins {
    const char *name, *meaning;
    struct kp_spread spread;
    int64_t low, high;
    uint64_t counts[KP_BINS];
};

void kp_bin_latencies(struct kp_bins histograms[KP_LATENCIES], const struct kp_analysis *analysis);
