/* The time at either end of a call. On x86-64 it mostly comes from the tick counter (tick_clock.h).
 * Most aarch64 counters tick too slowly for that, so there the clock is always asked. */
#pragma once

#include "preload/hot.h"
#include "preload/recorder.h"
#include "preload/thread.h"

#ifdef __x86_64__

extern atomic_bool kp_ticks_follow_clock;

void kp_call_clock_init(void);
KP_SLOW uint64_t kp_call_time_slow(struct kp_tick_clock *clock);

static inline uint64_t kp_call_time(void)
{
    struct kp_thread *thread = kp_local.thread;
    if (!thread || !atomic_load_explicit(&kp_ticks_follow_clock, memory_order_relaxed))
        return kp_now();
    uint64_t time = kp_tick_extrapolate(&thread->clock, __builtin_ia32_rdtsc());
    return time ? time : kp_call_time_slow(&thread->clock);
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
