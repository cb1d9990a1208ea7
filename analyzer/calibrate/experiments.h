/* The worker's side of a calibration: small experiments on the GPU, through the driver API.
 *
 * A worker prints its device's name, then runs one experiment for each number on standard input
 * and prints the nanoseconds per repetition. It ends at the first failure, saying why if it can.
 */
#pragma once

enum kp_experiment {
    KP_TIME_QUERY,
    KP_TIME_POLL,
    KP_TIME_LAUNCH,
    KP_TIME_SYNC,
    KP_TIME_ROUND_TRIP,
    KP_TIME_WRITE,
    KP_TIME_READ,
    KP_TIME_QUEUED_KERNEL, /* from the start of one to the start of the next */
    KP_TIME_GRAPH_LAUNCH,
    KP_TIME_GRAPH_KERNEL,
    KP_TIME_UPLOAD, /* per MiB */
    KP_TIME_DOWNLOAD,
    KP_EXPERIMENTS
};

enum {
    KP_GRAPH_NODES = 100
};

/* The kernel of the two experiments on kernel spacing. */
#define KP_BRIEF_KERNEL "brief"

/* A line that begins with this is the reason for failing. */
#define KP_WORKER_FAILED '!'

int kp_serve_experiments(void);
