/* Whether a thread waits for something from outside the program, by its samples. */
#pragma once

#include "analyzer/explain/host/stacks.h"

enum kp_input {
    KP_NO_INPUT,
    KP_QUEUED_INPUT,  /* from another thread, which may be making it or only passing it on */
    KP_OUTSIDE_INPUT, /* from a socket, a pipe or a terminal */
};

struct kp_inputs {
    uint8_t *of_sample;
    bool *serving; /* by thread: several of its samples wait for input */
};

struct kp_inputs kp_find_inputs(struct kp_stacks *stacks, struct kp_pool *pool);
