/* A thread's view of the monotonic clock, at half the cost of asking for it.
 *
 * Between readings of the real clock, time is extrapolated with the processor's tick counter. A
 * reading serves for 500 µs, and for up to 8 ms while the readings bear the extrapolation out: in
 * cold caches each costs a microsecond. Zeroed, it extrapolates nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    KP_TICK_REACH_NS = 500 * 1000,
    KP_TICK_MOST_DOUBLINGS = 4,
    KP_TICK_TOLERANCE_NS = 50,
    KP_TICK_BASELINE_NS = 10 * 1000 * 1000, /* over which the rate is measured */
    KP_TICK_MAX_READING = 500,              /* ticks; a longer reading was interrupted */
};

struct kp_tick_clock {
    uint64_t ticks, time; /* the last reading of the real clock */
    uint64_t reach;       /* how many ticks that reading is good for */
    uint64_t rate;        /* nanoseconds per 2^32 ticks */
    uint64_t latest;
    uint64_t baseline_ticks, baseline_time;
    uint64_t steady_reach; /* 0 unless the last two rates agreed */
    uint64_t doublings;    /* of that, and of the baseline */
};

static inline uint64_t kp_tick_never_back(struct kp_tick_clock *clock, uint64_t time)
{
    return clock->latest = time > clock->latest ? time : clock->latest;
}

/* The time at `ticks`, or 0 if the real clock must be read. */
static inline uint64_t kp_tick_extrapolate(struct kp_tick_clock *clock, uint64_t ticks)
{
    uint64_t elapsed = ticks - clock->ticks;
    if (elapsed >= clock->reach)
        return 0;
    return kp_tick_never_back(clock, clock->time + (elapsed * clock->rate >> 32));
}

/* A suspended machine or a clock being slewed gives a rate that differs from the one before. */
static inline void kp_tick_measure_rate(struct kp_tick_clock *clock)
{
    uint64_t ticks = clock->ticks - clock->baseline_ticks, previous = clock->rate;
    unsigned __int128 scaled = (unsigned __int128)(clock->time - clock->baseline_time) << 32;
    uint64_t rate = ticks ? (uint64_t)(scaled / ticks) : 0;
    bool steady = rate && (rate > previous ? rate - previous : previous - rate) < rate / 16384;
    clock->rate = rate;
    clock->steady_reach = steady ? ((uint64_t)KP_TICK_REACH_NS << 32) / rate : 0;
    clock->doublings = steady ? clock->doublings : 0;
    clock->baseline_ticks = clock->ticks;
    clock->baseline_time = clock->time;
}

/* Only a reading near the end of the reach says how far off extrapolation gets. */
static inline void kp_tick_judge_reach(struct kp_tick_clock *clock, uint64_t ticks, uint64_t time)
{
    uint64_t elapsed = ticks - clock->ticks;
    if (elapsed >= 2 * clock->reach)
        return;
    uint64_t expected = clock->time + (elapsed * clock->rate >> 32);
    uint64_t error = expected > time ? expected - time : time - expected;
    if (error / 2 > KP_TICK_TOLERANCE_NS)
        clock->doublings = 0;
    else if (error <= KP_TICK_TOLERANCE_NS && clock->doublings < KP_TICK_MOST_DOUBLINGS)
        clock->doublings++;
}

/* Takes in a reading of the real clock that was made between two tick counts. */
static inline uint64_t kp_tick_anchor(struct kp_tick_clock *clock, uint64_t before, uint64_t time,
                                      uint64_t after)
{
    if (after - before <= KP_TICK_MAX_READING) {
        uint64_t ticks = before + (after - before) / 2;
        kp_tick_judge_reach(clock, ticks, time);
        clock->ticks = ticks;
        clock->time = time;
        if (time - clock->baseline_time >= (uint64_t)KP_TICK_BASELINE_NS << clock->doublings)
            kp_tick_measure_rate(clock);
        clock->reach = clock->steady_reach << clock->doublings;
    }
    return kp_tick_never_back(clock, time);
}
