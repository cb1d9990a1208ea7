/* Temporary copies of what is packed or piped. They have no name in any directory, so nothing is
 * left behind however kprobe ends. Each function points the input's `file` at the copy, which lasts
 * as long as the list, or sets its `problem`. */
#pragma once

#include "analyzer/load/input/inputs.h"

/* Of the unpacker's current member, whose `head` has been taken from it already. */
void kp_copy_member(struct kp_trace_inputs *inputs, struct kp_trace_input *input,
                    struct kp_unpacker *unpacker, const struct kp_head *head);

/* Of what the descriptor gives. It stops early if the start is nothing that kprobe reads. */
void kp_copy_stream(struct kp_trace_inputs *inputs, struct kp_trace_input *input, int descriptor);
