/* Records a call of any API. */
#pragma once

#include "preload/base/clock.h"
#include "preload/base/local.h"
#include "preload/core/backend.h"

/* A call that has returned. */
struct kp_observed_call {
    struct kp_backend *backend;
    unsigned id; /* its row */
    int result;
    uint16_t flags;
    const uint64_t *arguments;
    uint64_t start, end;
    const void *caller; /* KP_RETURN_SLOT() in the function that it reached */
    uint64_t hint;      /* for kp_origin_place */
};

/* The thread must be marked busy, and update the level afterwards. Returns whether the call was
 * kept. */
bool kp_record_call(const struct kp_observed_call *call);

/* For the APIs that have no correlation ids of their own. */
uint32_t kp_next_correlation(void);
