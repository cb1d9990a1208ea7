/* Warns when a program met a CUDA error that kprobe itself may have caused. Timing the device
 * changes how the driver runs kernels and graphs, and faults in CUPTI have ended programs that
 * work. */
#pragma once

#include "analyzer/model/timeline.h"

/* Keeps the call in `first` if it is the earliest so far to show that its context is lost. */
void kp_note_failure(struct kp_call_record *first, const struct kp_call_record *call);

void kp_warn_of_failure(struct kp_timeline *timeline, const struct kp_call_record *first);
