/* The thread that encodes, compresses and writes the trace while the program runs. */
#pragma once

#include <stdbool.h>

bool kp_output_start(void);
void kp_output_wake(void);

/* Writes what is left and the end marker, then names the file on stderr. */
void kp_output_finish(void);
