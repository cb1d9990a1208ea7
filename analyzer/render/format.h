/* An output format. It is shown one process at a time, so that only one need be in memory. */
#pragma once

#include "analyzer/explain/job/job.h"

#include <stdio.h>

struct kp_format {
    const char *name;
    void *(*begin)(FILE *out); /* a file that can be read back */
    void (*add)(void *state, const struct kp_analysis *analysis);
    void (*end)(void *state);
    /* Optional. Comes once, before `end`, if the processes turn out to be one job. */
    void (*add_job)(void *state, const struct kp_job *job);
};

extern const struct kp_format kp_text_format, kp_json_format;
