/* The thread that encodes and compresses the trace while the program runs. */
#pragma once

#include "trace/writer.h"

#include <stdbool.h>

/* Writes all the records that there are. Returns how many launch kernels or graphs. */
typedef uint64_t kp_drain(struct kp_writer *writer);

bool kp_output_start(kp_drain *source);
void kp_output_wake(void);

/* For a thread that has run out of room. Waits until the encoder, which is short of processor time,
 * has taken what there is. It never waits for the disk, and returns false instead. */
bool kp_output_catch_up(void);

/* Nothing more will be recorded: the end marker need not wait for an exit that may be a kill. */
void kp_output_close_soon(void);

/* Has what is left written, and the end marker, within a time limit. Safe in a signal handler. */
void kp_output_finish(bool names_file);

/* Takes the end marker back, and goes on writing. */
void kp_output_resume(void);
