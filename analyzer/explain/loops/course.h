/* When the explained loop ran, all through a trace of which only excerpts may be kept. */
#pragma once

#include "analyzer/explain/loops/cutter.h"

/* Zeroed, it is empty. Its owner frees `runs`. */
struct kp_course {
    kp_stretches runs; /* each from the end of its first iteration */
    uint64_t steps;
    int64_t latest, marked; /* the ends of the last call, and of the last before the mark */
    bool running;
};

/* `cut` is what the cutter said of the call, which is NULL after the last. */
void kp_follow_course(struct kp_course *course, unsigned cut, const struct kp_call *call);
