/* A run of the user's program that can be ended, with every process that it has started. */
#pragma once

#include "analyzer/util/memory.h"

#include <stdbool.h>
#include <sys/types.h>

struct kp_family {
    pid_t head; /* 0 once it has ended */
    int wait_status;
};

/* Under the preload, recording into `traces`, with its output on standard error. `settings` are
 * NAME=VALUE, and end with NULL. Returns 0, or why it could not start as an errno value. */
int kp_start_family(struct kp_family *family, char **argv, const char *traces,
                    const char *const *settings);

/* Waits a moment, or until `descriptor` can be read if that is not -1. Returns whether the first
 * process still runs, and this one has not been interrupted. */
bool kp_family_goes_on(struct kp_family *family, int descriptor);

/* By SIGKILL, so that none of them acts on it. */
void kp_end_family(struct kp_family *family);

/* "exited with status 1", or "was ended by a signal (Killed)". */
const char *kp_describe_end(struct kp_pool *pool, int wait_status);
