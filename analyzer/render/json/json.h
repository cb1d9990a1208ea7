/* Each result as JSON, with every row and no wording to suit a reader. */
#pragma once

#include "analyzer/explain/compare/comparison.h"
#include "analyzer/explain/compare/sweep.h"
#include "analyzer/explain/native/native.h"
#include "analyzer/render/format.h"
#include "analyzer/render/json/writer.h"

extern const struct kp_format kp_json_format;

/* The keys "tree" and "source" of a process, where they are asked for. `views` may be NULL. */
void kp_json_views(yajl_gen json, const struct kp_analysis *analysis, const struct kp_views *views);

/* The keys "loop" and "loops" of a process. */
void kp_json_loops(yajl_gen json, const struct kp_analysis *analysis);

void kp_comparison_json(FILE *out, const struct kp_comparison *comparison);
void kp_league_json(FILE *out, const struct kp_league *league);
void kp_native_json(FILE *out, const struct kp_native *native);
void kp_sweep_json(FILE *out, const struct kp_sweep *sweep);
