/* A way to show the results of compare, ref and sweep. */
#pragma once

#include "analyzer/explain/compare/comparison.h"
#include "analyzer/explain/compare/sweep.h"

#include <stdio.h>

struct kp_result_format {
    const char *name;
    void (*comparison)(FILE *out, const struct kp_comparison *comparison);
    void (*league)(FILE *out, const struct kp_league *league);
    void (*sweep)(FILE *out, const struct kp_sweep *sweep);
};

#define KP_RESULT_FORMATS "text|json|html|markdown|csv"

/* By one of those names. */
const struct kp_result_format *kp_result_format(const char *name);

void kp_comparison_text(FILE *out, const struct kp_comparison *comparison);
void kp_league_text(FILE *out, const struct kp_league *league);
void kp_sweep_text(FILE *out, const struct kp_sweep *sweep);

void kp_comparison_json(FILE *out, const struct kp_comparison *comparison);
void kp_league_json(FILE *out, const struct kp_league *league);
void kp_sweep_json(FILE *out, const struct kp_sweep *sweep);

/* The log-log plot: one <svg> element, which stands alone or inside a page. */
void kp_sweep_svg(FILE *out, const struct kp_sweep *sweep);
