/* The threads that may matter: the main one, those that make GPU calls, and the interpreter's,
 * which may be waiting for them. If there are too many, those that have run lately take turns. */
#pragma once

#include "preload/stacks/runtime.h"
#include "preload/stacks/sampler/sampler.h"

struct kp_watched {
    uint32_t id;
    bool makes_calls, is_chosen;
    bool lacks_core; /* at its latest sample it was ready to run, but not running */
    bool is_held;    /* that sample awaits its native stack, and is written with that */
    struct kp_interpreter_thread interpreted; /* its state is 0 if it has none */
    uint64_t cpu, active_at, chosen_at;       /* its CPU time, and when that last grew */

    struct kp_sample_record sample; /* the latest */
    uint64_t sampled_cpu;
    uintptr_t sampled_state;
};

/* The threads to sample now. They are good until the next call. */
size_t kp_roster_choose(uint64_t now, struct kp_watched *chosen[KP_MOST_SAMPLED]);

/* Has the next choice begin with a new list of the interpreter's threads, if that is affordable. */
void kp_roster_doubt(void);

/* No thread is being sampled. */
void kp_roster_rest(void);

/* NULL if no thread is known to have this state of the interpreter's. */
const struct kp_watched *kp_roster_find(uintptr_t state);
