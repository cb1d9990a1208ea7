/* Device times, from a timestamp query on each side of a command. They are read on the program's
 * own thread, after its waits, and only if they are ready. */
#pragma once

#include "preload/opengl/api.h"

/* Returns false if the command cannot be timed; otherwise the second must follow it. */
bool kp_gl_stamp_before(struct kp_gl_context *context, struct kp_operation_record operation);
void kp_gl_stamp_after(struct kp_gl_context *context, const struct kp_observed_call *call);

/* `done` is when a wait for all of it ended, or 0. Returns whether there was anything to read. */
bool kp_gl_collect(struct kp_gl_context *context, uint64_t done);
