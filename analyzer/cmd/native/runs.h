/* The two runs of `kprobe native`. Each says what went wrong, and returns an exit status. */
#pragma once

#include "analyzer/cmd/open.h"
#include "analyzer/explain/native/native.h"

struct kp_native_request {
    char **program;
    struct kp_window_choice window;
    const char *folder;  /* of its own, which holds the first run's traces */
    const char *keep;    /* where the traces go, or NULL */
    double patience_ns;  /* for a twin that has fallen silent */
    double first_run_ns; /* set by that run */
};

/* Records the program until it ends, or its loop is well known. The trace must be closed whatever
 * the outcome. */
int kp_scout(struct kp_native_request *request, struct kp_trace *trace, struct kp_pool *pool);

/* Fills in the twin's result, and its warnings. */
int kp_run_twin(const struct kp_native_request *request, struct kp_native *native,
                struct kp_pool *pool);

/* Copies a trace, leaving out what happened before this time. Returns 0 or an errno value. */
int kp_copy_trace(const char *from, const char *to, uint64_t since);
