/* Order statistics of a set of durations. */
#pragma once

#include "analyzer/util/memory.h"

#include <stdint.h>

/* A time that the trace does not show. */
#define KP_UNKNOWN INT64_MIN

typedef KP_ARRAY(int64_t) kp_samples;

/* With no samples, the times are KP_UNKNOWN. Percentiles are by nearest rank. */
struct kp_spread {
    size_t count;
    int64_t total, median, p90, p99;
};

/* Consumes the samples, leaving the array empty. */
struct kp_spread kp_spread_of(kp_samples *samples);

/* Consumes the samples likewise. */
int64_t kp_median_of(kp_samples *samples);

void kp_sort_samples(kp_samples *samples);

/* Rank 0 is the least. Reorders the samples. */
int64_t kp_sample_of_rank(kp_samples *samples, size_t rank);

/* Any number of samples in bounded memory. Past KP_EXACT_SAMPLES, count and total stay exact and a
 * percentile is within 0.2% of the true one. Zeroed, it is empty. */
struct kp_distribution {
    /* Those that the histogram, if there is one, has yet to count. Nearly all fit the narrow list,
     * which halves what a trace of thousands of kernels takes. */
    KP_ARRAY(int32_t) narrow;
    kp_samples wide;
    struct kp_histogram *histogram;
};

enum {
    KP_EXACT_SAMPLES = 1 << 14
};

void kp_observe_slow(struct kp_distribution *distribution, int64_t sample);

static inline void kp_observe(struct kp_distribution *distribution, int64_t sample)
{
    if (distribution->narrow.count < distribution->narrow.capacity && sample == (int32_t)sample)
        distribution->narrow.items[distribution->narrow.count++] = (int32_t)sample;
    else
        kp_observe_slow(distribution, sample);
}

/* Leaves the distribution empty. */
struct kp_spread kp_sum_up(struct kp_distribution *distribution);
