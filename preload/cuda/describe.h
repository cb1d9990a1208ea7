/* Reads a call's arguments as its row in calls.def directs. */
#pragma once

#include "preload/core/recorder.h"

#include <stdatomic.h>

/* Fills in the record's flags, stream, object, size and addresses. */
void kp_describe_call(struct kp_thread *thread, const struct kp_observed_call *call,
                      struct kp_call_record *record);

/* Streams are asked whether they are capturing only while this is positive. */
extern _Atomic int kp_open_captures;

static inline bool kp_is_capture_open(void)
{
    return KP_PEEK(kp_open_captures) > 0;
}
