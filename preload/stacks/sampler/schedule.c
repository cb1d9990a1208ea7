#include "preload/stacks/sampler/schedule.h"

#include "preload/base/id_cache.h"

enum {
    SHORTEST_NS = 500 * 1000,
    AGE_PER_INTERVAL = 4000,
    BURST_AGE_PER_INTERVAL = 1000,
    SHORTEST_BURST_NS = 250 * 1000 * 1000,
    LONGEST_BURST_NS = 2000 * 1000 * 1000, /* a few of the slowest host-bound steps */
    AGE_PER_BURST = 64,
    AGE_PER_REST = 4, /* between bursts */

    /* The end of a wait is seen late by at most this part of it, or this long. */
    IDLE_PER_INTERVAL = 32,
    LONGEST_IDLE_NS = 250 * 1000 * 1000,

    /* The sampler takes a tenth of a spare core, or a hundredth of one that the program wants. */
    INTERVAL_PER_COST = 10,
    INTERVAL_PER_DISPLACING_COST = 100,
    SWITCHING_NS = 5000, /* what a displaced thread loses besides */
    /* The cost is averaged over this many rounds, or the rate would follow the parts of a step. */
    COST_ROUNDS = 64,
};

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
    return value < least ? least : value > most ? most : value;
}

static uint64_t planned_interval(struct kp_sampling_schedule *schedule, bool in_window)
{
    uint64_t age = schedule->age;
    if (in_window ? !schedule->in_window : age > schedule->burst_end + age / AGE_PER_REST) {
        schedule->burst_start = age;
        schedule->burst_end = age + clamp(age / AGE_PER_BURST, SHORTEST_BURST_NS, LONGEST_BURST_NS);
    }
    schedule->in_window = in_window;
    uint64_t interval = age / AGE_PER_INTERVAL;
    if (in_window || age < schedule->burst_end)
        interval = clamp((age - schedule->burst_start) / BURST_AGE_PER_INTERVAL, 0, interval);
    return clamp(interval, SHORTEST_NS, UINT64_MAX);
}

uint64_t kp_schedule_next(struct kp_sampling_schedule *schedule, const struct kp_round *round,
                          bool in_window)
{
    uint64_t interval = planned_interval(schedule, in_window);
    schedule->age += interval;

    uint64_t price = round->displaced ? (round->cost + SWITCHING_NS) * INTERVAL_PER_DISPLACING_COST
                                      : round->cost * INTERVAL_PER_COST;
    schedule->affordable += price / COST_ROUNDS - schedule->affordable / COST_ROUNDS;
    schedule->idle = round->idle ? schedule->idle + round->elapsed : 0;
    interval = clamp(interval, schedule->affordable, UINT64_MAX);
    interval = clamp(interval, round->shortest, UINT64_MAX);
    interval =
        clamp(interval, clamp(schedule->idle / IDLE_PER_INTERVAL, 0, LONGEST_IDLE_NS), UINT64_MAX);
    /* A fixed period would lock onto the step's. */
    return interval / 2 + kp_hash(0, ++schedule->draws) % interval;
}
