/* The opening of the text report: the verdict, the ledger and the findings. */
#pragma once

#include "analyzer/explain/analysis.h"

#include <stdio.h>

/* The steps and their length, for the heading. */
const char *kp_describe_window(struct kp_pool *pool, const struct kp_explanation *explanation);

void kp_print_answer(FILE *out, const struct kp_analysis *analysis);
