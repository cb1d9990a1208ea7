/* Clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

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
