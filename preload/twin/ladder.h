/* Checks the twin against what the program left in device memory, and times each rung. */
#pragma once

#include "trace/twin.h"

/* The program's captured work must be over. */
void kp_twin_climb(struct kp_twin_result *result, bool traced);
