/* The top of the text report: the verdict, the ledger and the findings. */
#pragma once

#include "analyzer/explain/analysis.h"

#include <stdio.h>

void kp_print_answer(FILE *out, const struct kp_analysis *analysis);
