/* How far the ratio of two sides' steps can be trusted. docs/compare.md gives the reasoning. */
#pragma once

#include "analyzer/explain/compare/side.h"

/* With fewer, a side's own spread says too little, and the usual one is assumed. */
#define KP_ENOUGH_RUNS 5

enum kp_design {
    KP_FEW_RUNS,    /* on one side at least */
    KP_INTERLEAVED, /* each run has a neighbour in time on the other side */
    KP_IN_BLOCKS,   /* one side ran wholly before the other */
    KP_UNORDERED,
    KP_IDENTICAL, /* both sides are the same recordings */
};

struct kp_interval {
    double ratio, low, high; /* subject over reference, with 95% confidence */
    enum kp_design design;
};

struct kp_interval kp_find_interval(const struct kp_side *reference, const struct kp_side *subject);
