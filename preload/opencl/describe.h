/* Reads an OpenCL call's arguments as its row in calls.def directs. */
#pragma once

#include "preload/core/recorder.h"

/* Fills in the record's flags, stream, object, size and addresses, and records the events that the
 * call awaits. `call` is that of a struct kp_cl_command, which is completed too. */
void kp_cl_describe_call(struct kp_thread *thread, const struct kp_observed_call *call,
                         struct kp_call_record *record);
