#pragma once

#include "analyzer/explain/compare/sweep.h"

#include <stdio.h>

/* The log-log plot: one <svg> element, which stands alone or inside a page. */
void kp_sweep_svg(FILE *out, const struct kp_sweep *sweep);
