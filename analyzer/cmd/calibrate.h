#pragma once

/* Calibrates if this machine has no calibration yet. It is silent about a machine where that
 * cannot be done: the report says when its figures rest on defaults. */
void kp_calibrate_if_needed(void);
