/* Runs the user's program as if the shell had. */
#pragma once

#include <sys/types.h>

/* `prepare` runs in the child first. Returns 0, or an errno value if it could not be started. */
int kp_start_child(char **argv, void (*prepare)(const void *context), const void *context,
                   pid_t *child);

/* Says that. */
void kp_explain_no_start(const char *program, int error);

/* Runs it to its end, passing on the signals sent to this process. Returns 0 and its wait status,
 * or an errno value if it could not be started. */
int kp_run_child(char **argv, int *wait_status);

/* The exit status for main. If the child died of a signal, this process dies of the same one. */
int kp_end_like_child(int wait_status);
