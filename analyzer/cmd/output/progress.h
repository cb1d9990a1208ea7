/* A line on the terminal that shows that a long load is moving. It appears after half a second.
 *
 * It follows the kernel's count of the bytes that this process has read, so the loaders need know
 * nothing of it.
 */
#pragma once

#include "analyzer/load/input/inputs.h"

void kp_begin_progress(const struct kp_trace_inputs *inputs);

/* Erases the line. kp_finish_output calls it. */
void kp_end_progress(void);

/* What a message on standard error must begin with, so as to replace the line. */
const char *kp_progress_eraser(void);
