/* What all exports call things, and the clock that they give times on. */
#pragma once

#include "analyzer/explain/analysis.h"

extern const char *const kp_category_terms[KP_CATEGORIES];
extern const char *const kp_operation_terms[KP_OPERATION_KINDS];
extern const char *const kp_overhead_terms[KP_OVERHEAD_KINDS];

/* "read" or "write" for the one call that stands for a scalar access, and so on; else NULL. */
const char *kp_role_term(uint8_t role);

/* Its function's name, or "(not recorded)". */
const char *kp_call_name(const struct kp_timeline *timeline, uint32_t index);

/* The short name of each shape's kernel, by index. */
const char **kp_name_shapes(const struct kp_timeline *timeline, struct kp_pool *pool);

/* A kernel's name, or one such as "Memcpy HtoD (Pageable -> Device)", as other profilers have. */
const char *kp_operation_name(const struct kp_operation *operation, const char **shape_names);

/* What to add to the timeline's times to get the recording profiler's, which processes share. */
int64_t kp_clock_origin(const struct kp_timeline *timeline);

/* The loop's steps, warm-up included; none if there is no loop. */
const kp_steps *kp_loop_steps(const struct kp_analysis *analysis);
