/* A child that is spoken to in lines. Its input, output and errors are one socket, and it leads a
 * process group, so that it can be ended with all that it started. Its answers begin with '@'. */
#pragma once

#include "analyzer/util/memory.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

struct kp_process {
    pid_t pid; /* 0 once it has ended */
    int wait_status;
    bool timed_out;
    FILE *channel;
    char *line;
    size_t size;
    char last_words[200]; /* its last line that was neither blank nor an answer */
};

/* Set by SIGINT, SIGTERM and SIGHUP after kp_catch_interrupts. Reading then ends. */
extern volatile sig_atomic_t kp_interrupted;
void kp_catch_interrupts(void);

struct kp_process_options {
    const char *traces;          /* a directory to record into, under the preload; or NULL */
    const char *const *settings; /* NAME=VALUE sets a variable, and NAME alone unsets it; or NULL */
    int patience_seconds;        /* it is killed after so long a silence; 0 for never */
};

/* The settings that drop what the user has set for other recordings, so that a run is whole. */
#define KP_OWN_RECORDING "KPROBE_DELAY", "KPROBE_DURATION", "KPROBE_PROFILER_API", "KPROBE_MANIFEST"

/* For `traces`: a new directory in `parent`, or among the temporary files if that is NULL. Sets
 * `path` and returns NULL, or returns why not. */
const char *kp_make_directory(const char **path, const char *parent, const char *name,
                              struct kp_pool *pool);

/* CLOCK_MONOTONIC, which is the clock of the children's answers too. */
double kp_now_ns(void);

/* A failure to start shows when it is ended. */
void kp_start_process(struct kp_process *process, const char *const *argv,
                      struct kp_process_options options);

/* Only its main thread: the others, such as the recorder's, stay free to run elsewhere. */
void kp_pin_process(const struct kp_process *process, int core);

void kp_write_line(struct kp_process *process, const char *line);
void kp_end_input(struct kp_process *process);

/* Without its line end; NULL when there is no more. It lasts until the next call. */
const char *kp_read_line(struct kp_process *process);

/* What follows the word, if the line begins with it; else NULL. */
const char *kp_answer_in(const char *line, const char *word);

/* Waits for it to end, as it should once it has no more input. Returns NULL if that went well, or
 * else how it ended, with its last words. */
const char *kp_end_process(struct kp_process *process, struct kp_pool *pool);

/* Once it has ended: whether there was no such program to run. */
bool kp_could_not_run(const struct kp_process *process);
