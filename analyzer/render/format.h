/* An output format. It is shown one process at a time, so that only one need be in memory. */
#pragma once

#include "analyzer/explain/analysis.h"

#include <stdio.h>

struct kp_format {
    const char *name;
    void *(*begin)(FILE *out);
    void (*add)(void *state, const struct kp_analysis *analysis);
    void (*end)(void *state);
};

extern const struct kp_format kp_text_format, kp_json_format;
