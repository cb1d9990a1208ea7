/* Reads a call's arguments as its row in calls.def directs. */
#pragma once

#include "preload/core/recorder.h"
#include "preload/cuda/calls.h"

#include <stdatomic.h>

void kp_describe_call(struct kp_thread *thread, const struct kp_observed_call *call,
                      struct kp_call_record *record);

/* Streams are asked whether they are capturing only while this is positive. */
extern _Atomic int kp_open_captures;

/* Whether the program has made or launched a graph. */
extern atomic_bool kp_has_graphs;

static inline bool kp_is_capture_open(void)
{
    return KP_PEEK(kp_open_captures) > 0;
}
