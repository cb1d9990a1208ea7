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
