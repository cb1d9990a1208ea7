/* Makes a trace of its own of one stretch of a recording, which may still be going on. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* Keeps every definition, and the events that start from `from` to `to`. Returns 0 or an errno
 * value. */
int kp_cut_recording(FILE *recording, uint64_t from, uint64_t to, int output);
