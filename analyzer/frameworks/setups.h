/* Library functions that prepare for work, and are meant to be called once. */
#pragma once

#include "analyzer/model/timeline.h"

struct kp_setup {
    const char *const *functions; /* as kp_contains_any takes them */
    const char *verb, *advice;    /* "LINE verb FUNCTION" */
    const char *file;             /* of Python functions */
    bool tunes; /* it tries kernels out, and so plans, allocates and waits as well */
};

/* The kind of set-up that a native function does, or NULL. */
const struct kp_setup *kp_setup_in(const struct kp_position *position);
