/* From the paths of traces to a report. */
#pragma once

#include "analyzer/cmd/open.h"
#include "analyzer/render/format.h"

struct kp_report_options {
    const struct kp_format *format;
    struct kp_open_options open;
    bool skip_unfit; /* go on past a trace that lacks the chosen range or loop, as past a damaged
                        one */
};

/* A trace that cannot be read is named and left out. Returns an exit status, which is a failure
 * if that leaves none. Sets `*lacks_named` if one of those was asked for by name. */
int kp_report_traces(const struct kp_trace_inputs *inputs, const struct kp_report_options *options,
                     const struct kp_page *page, bool *lacks_named);
