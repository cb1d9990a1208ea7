/* Finishes the trace, however the program ends short of SIGKILL or a crash.
 *
 * The thread that ends the program may be in a signal handler, holding any lock: ours, malloc's or
 * the driver's. So it only asks our own threads to do the work, and waits for a limited time. The
 * calls reach the file without any of those locks; only the last device times may be given up.
 * Meanwhile other threads stop at their next GPU call, so none completes that the trace lacks.
 *
 * In any process but the one that records, these touch nothing.
 */
#pragma once

#include "preload/base/hot.h"

#include <stdatomic.h>
#include <stdbool.h>

bool kp_ending_start(void);
bool kp_is_recording_process(void);

/* After the exit handlers, which have collected the device's last records. */
void kp_end_at_exit(void);

/* For _exit and quick_exit. */
void kp_end_abruptly(void);

/* Dies by the signal, at once if the process sent it itself. Otherwise this may return to a GPU
 * call that was interrupted, and the process dies within some milliseconds. */
void kp_end_by_signal(int number, bool is_own);

/* If it returns true and the exec fails, kp_resume_after_exec must follow. */
bool kp_end_for_exec(void);
void kp_resume_after_exec(void);

/* While this is set, a thread that has recorded a call must go to kp_ending_hold. */
extern atomic_bool kp_is_ending;
KP_SLOW void kp_ending_hold(void);
