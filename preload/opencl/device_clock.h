/* Puts a device's times on the host's clock.
 *
 * The two clocks differ in origin and slightly in rate, and few implementations can read both at
 * once. But each command is stamped as queued at some moment inside its call, which bounds the
 * offset on both sides. The quickest stamp among recent calls gives the closest bound.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it knows nothing. */
struct kp_cl_device_clock {
    int64_t offset; /* host less device; errs low, so that work seems early rather than late */
    uint64_t set_at;
};

struct kp_cl_times {
    uint64_t queued, start, end;
};

/* Learns from a command that was enqueued between two host times, and converts its times. */
struct kp_cl_times kp_cl_to_host(struct kp_cl_device_clock *clock, struct kp_cl_times device,
                                 uint64_t call_start, uint64_t call_end);

/* A fast device clock gains on the host's while a command is in the queue, until it seems to end
 * after the wait for it. This is the gain per nanosecond that would explain that, if credible. */
double kp_cl_drift(struct kp_cl_times times, uint64_t known_done);

/* Takes the drift out, and whatever else would put the end after `known_done`. The duration stays,
 * unless the command would then start before it was queued. */
struct kp_cl_times kp_cl_settle(struct kp_cl_times times, double drift, uint64_t known_done);
