/* How much is being recorded at the moment (enum kp_level), and the switches that change it.
 *
 * The program's own threads do the switching, between two of their calls, while the gate holds back
 * the others' work. All of this is for threads that are marked busy.
 */
#pragma once

#include "preload/base/hot.h"
#include "preload/base/settings.h"
#include "preload/core/timer.h"
#include "trace/records.h"

#include <stdatomic.h>

extern _Atomic enum kp_level kp_level;
extern _Atomic uint64_t kp_level_due;     /* the time from which it may be out of date */
extern _Atomic uint32_t kp_level_awaited; /* the thread that is to make the next switch, or 0 */
extern _Atomic enum kp_mode kp_mode;      /* after any fallback */

/* Records the first switch. */
void kp_level_start(void);

/* From now on, switches are passed on to this timer. There can be only one. */
void kp_level_add_timer(const struct kp_timer *added);
bool kp_level_is_timer_away(void);
bool kp_level_has_timer_attached(void);
void kp_level_count_launches(uint64_t launches);

/* Falls back to host mode. */
void kp_level_end_timing(void);

/* Whether work submitted now is to be timed. */
static inline bool kp_device_timing_on(void)
{
    return KP_PEEK(kp_level) >= KP_LEVEL_TIMED;
}

KP_SLOW void kp_level_update_slow(void);

/* Returns whether that took any time. */
static inline bool kp_level_update(uint64_t now)
{
    if (KP_LIKELY(now < KP_PEEK(kp_level_due)))
        return false;
    kp_level_update_slow();
    return true;
}

/* The program's own wish, as by cudaProfilerStart and cudaProfilerStop. */
void kp_level_pause(bool paused);

/* Inside a block, everything is recorded and timed. It switches at once. */
void kp_level_set_block(bool is_open);

/* Keeps other threads from switching, and so from closing the gate. */
void kp_level_lock(void);
void kp_level_unlock(void);

/* Has the timer look at the level again, since what the program needs has changed. */
void kp_level_refresh(void);

extern _Atomic uint64_t
    kp_level_hope; /* from when a switch that was put off may be tried in passing */

/* The device may well be idle now, which is what such a switch needs. */
static inline void kp_level_after_wait(uint64_t now)
{
    if (KP_UNLIKELY(now >= KP_PEEK(kp_level_hope))) {
        kp_level_hope = 0;
        kp_level_due = 0;
    }
}

/* Another profiler is about to use what this timer does. Returns once that is free. */
void kp_level_hand_over(const struct kp_timer *wanted);
