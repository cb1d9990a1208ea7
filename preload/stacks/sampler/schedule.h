/* When to take the next samples.
 *
 * The interval is a fixed part of the run's age, so the number of samples grows with the logarithm
 * of its length. A timed window is sampled like a young run of its own, and so is a short burst now
 * and then, since the analyzer explains consecutive steps. Ages advance by the intervals planned,
 * so a program grows no older while it is idle.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In nanoseconds. Zeroed, it is at the start of a run. */
struct kp_sampling_schedule {
    uint64_t age;
    uint64_t burst_start, burst_end; /* ages */
    uint64_t idle;                   /* for how long the program has been */
    uint64_t affordable;             /* the shortest interval that the sampler's cost allows */
    uint64_t draws;
    bool in_window;
};

/* What the last samples showed. */
struct kp_round {
    uint64_t elapsed;  /* since those before them */
    uint64_t cost;     /* of taking them */
    uint64_t shortest; /* interval that their native stacks allow */
    bool displaced;    /* a thread was waiting for a core, maybe for the sampler's */
    bool idle;
};

/* The time from the last samples to the next. */
uint64_t kp_schedule_next(struct kp_sampling_schedule *schedule, const struct kp_round *round,
                          bool in_window);
