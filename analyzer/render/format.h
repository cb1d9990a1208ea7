/* An output format. It is shown one process at a time, so that only one need be in memory. */
#pragma once

#include "analyzer/explain/job/job.h"
#include "analyzer/render/page.h"

/* What a report is asked to show of each process by stack. */
struct kp_views {
    bool tree, source;
    const char *file; /* the one source file, as the user typed it; or NULL */
};

struct kp_format {
    const char *name;
    void *(*begin)(const struct kp_format *format, const struct kp_page *page);
    void (*add)(void *state, const struct kp_analysis *analysis);
    void (*end)(void *state);
    /* Optional. Comes once, before `end`, if the processes turn out to be one job. */
    void (*add_job)(void *state, const struct kp_job *job);
    /* If it shows the report's description: in what, and which table where there is room for one.
     */
    const struct kp_medium *medium;
    const char *table;
    const struct kp_views *views; /* NULL for the usual report */
};
