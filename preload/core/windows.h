/* When auto mode times the device: in windows, with rests between them.
 *
 * A window's length is counted in operations, so that it holds whole steps however long those take.
 * A rest's length follows from what the windows have cost. It ends early if the program changes.
 * All of this is for one thread at a time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether to time the device from now on. `timed` says whether it is being timed: a window does not
 * count until then. Ask again when kp_pattern_note says so. */
bool kp_windows_timing(uint64_t now, bool timed);

/* Whether this is a window that came in its turn, and not because the program had changed. */
bool kp_windows_scheduled(void);

/* Adds time that the program lost to opening or closing a window. */
void kp_windows_charge(uint64_t cost);
