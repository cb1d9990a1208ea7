/* A command's result. It is held back until it is whole, so that a failure leaves no half. */
#pragma once

#include "analyzer/render/page.h"

// clang-format off
#define KP_OUTPUT_OPTION {"output", 'o', "FILE", "write there instead of to standard output"}
// clang-format on

struct kp_output {
    const char *path;    /* NULL for `standard` */
    FILE *standard;      /* stdout or stderr */
    struct kp_page page; /* what the command writes to; it suits where the result will go */
};

/* `path` is the value of -o, or NULL. Returns an exit status; on success, kp_finish_output must
 * follow. */
int kp_begin_output(struct kp_output *output, const char *path);
int kp_begin_output_on(struct kp_output *output, const char *path, FILE *standard);

/* Saves the result unless `status` is KP_EXIT_BAD_INPUT. Returns the status to exit with. */
int kp_finish_output(struct kp_output *output, int status);

/* For a result that lacks a trace which it should have had: writes it, and fails all the same. */
int kp_finish_partial_output(struct kp_output *output);
