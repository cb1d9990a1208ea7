/* Device times, from the events of commands that have finished.
 *
 * Events are collected on the program's own threads, mostly after a wait, and that time is recorded
 * as ours. A thread of our own would contend for the implementation's locks, and could outlive it.
 * No thread waits long for another here, since either may be inside one of the program's callbacks.
 */
#pragma once

#include "preload/opencl/command.h"

/* Keeps the command's event until it has finished. Returns false if it cannot be timed. */
bool kp_cl_time_command(const struct kp_cl_command *command);

/* Collects what is due after this call. */
void kp_cl_collect_after(const struct kp_cl_command *command);

/* Collects every event that has finished. */
void kp_cl_collect_all(void);

/* Whether we have a reference to this event. */
bool kp_cl_holds(cl_event event);
