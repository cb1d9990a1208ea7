/* Keeps other threads' work out of the driver while CUPTI is being switched. CUPTI acts both before
 * and after a launch, and a change in between gives wild times or a crash. */
#pragma once

#include "preload/base/hot.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define KP_GATE_CLOSED (1U << 31)

extern _Atomic unsigned kp_gate; /* how many threads are inside, and that flag */

KP_SLOW void kp_gate_enter_slow(void);

/* Returns whether it had to wait. */
static inline bool kp_gate_enter(void)
{
    if (!(kp_gate++ & KP_GATE_CLOSED))
        return false;
    kp_gate_enter_slow();
    return true;
}

static inline void kp_gate_leave(void)
{
    kp_gate--;
}

/* For one thread at a time, from outside. Returns whether all others left within `patience`
 * nanoseconds: one may be waiting for work that only a thread held at the gate can submit. Either
 * way, kp_gate_open must follow. */
bool kp_gate_close(uint64_t patience);
void kp_gate_open(void);
