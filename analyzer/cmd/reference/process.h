/* A child that is spoken to in lines. Its input, output and errors are one socket, and it leads a
 * process group, so that it can be ended with all that it started. */
#pragma once

#include "analyzer/util/memory.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

struct kp_process {
    pid_t pid; /* 0 once it has ended */
    FILE *channel;
    char *line;
    size_t size;
    char last_words[200]; /* its last line that was neither blank nor an answer */
};

/* Set by SIGINT, SIGTERM and SIGHUP after kp_catch_interrupts. Reading then ends. */
extern volatile sig_atomic_t kp_interrupted;
void kp_catch_interrupts(void);

/* With `traces`, it runs under the preload and records into that directory. A failure to start
 * shows when it is ended. */
void kp_start_process(struct kp_process *process, const char *const *argv, const char *traces);

void kp_write_line(struct kp_process *process, const char *line);
void kp_end_input(struct kp_process *process);

/* Without its line end; NULL when there is no more. It lasts until the next call. */
const char *kp_read_line(struct kp_process *process);

/* Waits for it to end, as it should once it has no more input. Returns NULL if that went well, or
 * else how it ended, with its last words. */
const char *kp_end_process(struct kp_process *process, struct kp_pool *pool);
