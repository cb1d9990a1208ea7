/* A process as timeline viewers want it: tracks, on each of which slices nest or follow each other.
 * Slices that overlap otherwise, as a graph's parallel kernels do, go on further tracks. */
#pragma once

#include "analyzer/explain/analysis.h"

enum {
    KP_MOST_ARGUMENTS = 10
};

struct kp_argument {
    const char *key;
    const char *text;       /* if not NULL, the value */
    const uint32_t *triple; /* likewise */
    uint64_t number;
};

/* Categories and keys are the PyTorch profiler's where it has them, so that its tools apply. */
struct kp_slice {
    const char *category, *name;
    int64_t start, end;
    uint64_t arrow; /* a call and its first operation share one; 0 for none */
    bool ends_arrow;
    uint32_t argument_count;
    struct kp_argument arguments[KP_MOST_ARGUMENTS];
};

/* A track is announced before its first slice; higher `rank`s belong lower on the screen. Numbers
 * of tracks, of processes and of arrows are unique in the file. */
struct kp_viewer {
    void (*add_process)(struct kp_viewer *, uint32_t pid, const char *name);
    void (*add_track)(struct kp_viewer *, uint32_t track, uint32_t rank, const char *name);
    void (*add_slice)(struct kp_viewer *, uint32_t track, const struct kp_slice *);
    uint32_t last_track;
    uint64_t last_arrow;
    struct kp_map pids; /* the viewer releases it */
};

/* As a format's `add`, for a state that begins with a struct kp_viewer. */
void kp_show_process(void *state, const struct kp_analysis *analysis);
