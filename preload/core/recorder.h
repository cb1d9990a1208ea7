/* Where the two taps meet. The shim times the calls it intercepts; the subscriber adds their
 * correlation ids, and times the calls that reached the driver some other way. */
#pragma once

#include "preload/base/hot.h"
#include "preload/cuda/calls.h"

#include <time.h>

/* Small, since static TLS is scarce when the library is opened late. */
struct kp_local {
    struct kp_thread *thread; /* if it owns one */
    uint32_t id;              /* 0 until it has joined the session */
    uint32_t loans;           /* of a shared state */
    uint32_t correlation;     /* of the call in flight */
    bool busy;                /* inside the driver or kprobe: further calls are not the program's */
    bool in_journal;
};

extern __thread struct kp_local kp_local __attribute__((tls_model("initial-exec")));

static inline uint64_t kp_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline uint64_t kp_now(void)
{
    return kp_clock(CLOCK_MONOTONIC);
}

/* For pthread_mutex_timedlock. */
static inline struct timespec kp_lock_deadline(uint64_t patience_ns)
{
    uint64_t time = kp_clock(CLOCK_REALTIME) + patience_ns;
    return (struct timespec){(time_t)(time / 1000000000), (long)(time % 1000000000)};
}

/* A call that has returned. */
struct kp_observed_call {
    unsigned id;
    int result;
    uint16_t flags;
    const uint64_t *arguments;
    uint64_t start, end;
    const void *caller; /* KP_RETURN_SLOT() in the function that it reached */
    uint64_t hint;      /* for kp_origin_place */
    /* Takes the place of kp_describe_call for a call that is not CUDA's. */
    void (*describe)(struct kp_thread *, const struct kp_observed_call *, struct kp_call_record *);
};

/* The thread must be marked busy, and update the level afterwards. Returns whether the call was
 * kept. */
bool kp_record_call(const struct kp_observed_call *call);

/* Charges the time since `start` to kprobe, so that it is not taken for the program's. */
KP_SLOW void kp_record_own_time(uint64_t start);
