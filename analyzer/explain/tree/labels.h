/* Frames, and the ways down to them, as people read them. */
#pragma once

#include "analyzer/explain/analysis.h"

/* "sim.py:12 in advance" */
const char *kp_describe_site(struct kp_pool *pool, const struct kp_site *site);

/* "sim.py:12", the same for all the operators that another profiler saw on that line. */
const char *kp_line_label(struct kp_pool *pool, const struct kp_site *site);

/* "norm (vector.py, linalg)": the function, and whose it is. */
const char *kp_describe_frame(struct kp_pool *pool, const struct kp_stack_frame *frame);

/* "solve › … › norm (linalg)": from the function that the finding's line calls down to the last
 * that a user would know. NULL if there is nothing beneath that line. */
const char *kp_describe_via(struct kp_pool *pool, const struct kp_stacks *stacks,
                            const struct kp_finding *finding);

/* Beneath its line: "blocked in get › wait (queue)", or "the line itself". */
const char *kp_describe_function(struct kp_pool *pool, const struct kp_analysis *analysis,
                                 const struct kp_program_function *function);
