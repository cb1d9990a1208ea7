/* Records calls whose wrappers work the record out for themselves.
 *
 * These APIs also draw, and a program that only draws is to leave no trace. So nothing of one is
 * recorded until it has been used to compute.
 */
#pragma once

#include "preload/core/recorder.h"

enum {
    KP_MOST_AWAITED = 8
};

struct kp_described_call {
    struct kp_observed_call call;
    bool is_recorded; /* set by kp_open_call; the rest counts only if so */
    bool is_timed;    /* the device is being timed */
    int error;
    struct kp_call_record fields; /* flags, stream, object, bytes, destination and correlation */
    uint64_t awaited[KP_MOST_AWAITED]; /* further events, up to a 0 */
};

/* For a back end's `describe`. */
void kp_describe_as_given(struct kp_thread *thread, const struct kp_observed_call *call,
                          struct kp_call_record *record);

/* `computes` if the call shows that the API is used to compute. If the call is to be recorded, the
 * thread is busy until kp_close_call, which must follow in any case. errno is kept across both. */
void kp_open_call(struct kp_described_call *call, bool computes);

/* Just before and after the driver's own function. */
void kp_start_call(struct kp_described_call *call);
void kp_end_call(struct kp_described_call *call);

/* Records it as this row, once it has ended. */
void kp_record_described(struct kp_described_call *call, unsigned row);
void kp_close_call(const struct kp_described_call *call);

/* Defines the device in the trace, and returns its ordinal. */
uint32_t kp_define_device(const char *name, bool is_cpu, const char *driver);

uint32_t kp_define_shape(uint32_t name, const uint32_t grid[3], const uint32_t block[3]);
