/* The time at either end of a call. On x86-64 it mostly comes from the tick counter (tick_clock.h).
 * Most aarch64 counters tick too slowly for that, so there the clock is always asked. */
#pragma once

#include "preload/base/hot.h"
#include "preload/core/recorder.h"
#include "preload/core/thread.h"

#ifdef __x86_64__

void kp_call_clock_init(void);
KP_SLOW uint64_t kp_call_time_slow(void);

static inline uint64_t kp_call_time(void)
{
    struct kp_thread *thread = kp_local.thread;
    uint64_t time = thread ? kp_tick_extrapolate(&thread->clock, __builtin_ia32_rdtsc()) : 0;
    return KP_LIKELY(time) ? time : kp_call_time_slow();
}

#else

static inline void kp_call_clock_init(void)
{
}

static inline uint64_t kp_call_time(void)
{
    return kp_now();
}

#endif
