/* Puts a device's timestamps on the host's clock, by readings of both at one moment. */
#pragma once

#include "trace/records.h"

#include <stdbool.h>

struct kp_gpu_clock {
    double period;        /* nanoseconds a tick, as the driver states it */
    double rate;          /* likewise, as two readings show it; 0 until they do */
    uint64_t ticks, host; /* the last reading; `host` is 0 if there is none */
};

/* Takes a new reading if the last is old. `read` returns false if it fails. The counter has this
 * many bits, and wraps round. */
void kp_refresh_gpu_clock(struct kp_gpu_clock *clock, unsigned bits,
                          bool (*read)(void *context, uint64_t *ticks), void *context);

/* When the host handed some work over, and when it knew that to be done. */
struct kp_time_bounds {
    uint64_t submitted, done;
};

/* Sets the operation's times, moved into the bounds. Returns false if they lie far outside, as an
 * earlier use's timestamps would. */
bool kp_place_operation(struct kp_operation_record *operation, const struct kp_gpu_clock *clock,
                        unsigned bits, const uint64_t ticks[2], struct kp_time_bounds bounds);
