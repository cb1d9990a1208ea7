/* From one run of a program, tells the next where to find a few steady steps. */
#pragma once

#include "analyzer/explain/analysis.h"
#include "trace/twin.h"

/* Why a step cannot be run again, and the line to blame. */
struct kp_refusal {
    const char *reason; /* NULL if it can */
    uint32_t site;
};

/* The trace must be whole, and not abridged. */
struct kp_refusal kp_draw_up_order(struct kp_twin_order *order, const struct kp_analysis *analysis);

/* The site of the first call with this print, or 0. */
uint32_t kp_site_of_print(const struct kp_analysis *analysis, uint64_t print);

/* The first run's steps that stand where the captured ones do. Only if an order can be drawn up. */
kp_steps kp_steps_to_capture(const struct kp_analysis *analysis);
