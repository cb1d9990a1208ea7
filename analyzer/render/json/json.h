/* Each result as JSON, with every row and no wording to suit a reader. */
#pragma once

#include "analyzer/explain/compare/comparison.h"
#include "analyzer/explain/compare/sweep.h"
#include "analyzer/render/format.h"

extern const struct kp_format kp_json_format;

void kp_comparison_json(FILE *out, const struct kp_comparison *comparison);
void kp_league_json(FILE *out, const struct kp_league *league);
void kp_sweep_json(FILE *out, const struct kp_sweep *sweep);
