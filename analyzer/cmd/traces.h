/* From the paths of traces to a report. */
#pragma once

#include "analyzer/cmd/open.h"
#include "analyzer/render/format.h"

struct kp_report_options {
    const struct kp_format *format;
    struct kp_open_options open;
    bool skip_unreadable; /* say so and go on to the next trace */
};

/* Returns an exit status. */
int kp_report_traces(const kp_paths *paths, const struct kp_report_options *options,
                     const struct kp_page *page);
