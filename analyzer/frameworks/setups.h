/* Library functions that prepare for work, and are meant to be called once. */
#pragma once

struct kp_setup {
    const char *const *functions; /* as kp_contains_any takes them */
    const char *verb, *advice;    /* "LINE verb FUNCTION" */
};

/* The kind of set-up that a native function does, or NULL. */
const struct kp_setup *kp_setup_in(const char *function);
