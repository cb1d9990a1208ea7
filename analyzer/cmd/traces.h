/* From the paths on a command line to a report. */
#pragma once

#include "analyzer/render/format.h"

typedef KP_ARRAY(const char *) kp_paths;

/* Adds a file, or the traces in a directory. Returns an exit status. */
int kp_collect_traces(kp_paths *paths, const char *argument, struct kp_pool *pool);

struct kp_report_options {
    const struct kp_format *format;
    struct kp_window_choice window;
    bool store_symbols;   /* in the traces of processes that have ended */
    bool skip_unreadable; /* say so and go on to the next trace */
};

/* Returns an exit status. */
int kp_report_traces(const kp_paths *paths, const struct kp_report_options *options, FILE *out);
