/* What is inside the `program` account: whose code, and which functions beneath which lines. */
#pragma once

#include "analyzer/render/document.h"

enum {
    KP_FEWEST_SAMPLES = 5, /* for a line or a function to be named */
    KP_FEWEST_FOR_A_SPLIT = 20
};

/* Whether it holds enough of the step to be opened up unasked. */
bool kp_program_matters(const struct kp_explanation *explanation);

/* A sentence, if there are too few samples for the split or none; else NULL. */
const char *kp_doubt_about_program(struct kp_pool *pool, const struct kp_analysis *analysis);

/* Nothing unless it matters. There must be a window. */
void kp_put_program(struct kp_document *document, const struct kp_analysis *analysis);

/* "sim.py:12  x = f(y)"; `text` may be NULL. */
struct kp_cell kp_line_cell(struct kp_pool *pool, const char *label, const char *text);
