#include "preload/core/gate.h"

#include "preload/core/recorder.h"
#include "preload/output/journal.h"

#include <sched.h>

KP_HOT_DATA _Atomic unsigned kp_gate;

void kp_gate_enter_slow(void)
{
    uint64_t start = kp_now();
    do {
        kp_gate_leave();
        while (kp_gate & KP_GATE_CLOSED)
            sched_yield();
    } while (kp_gate++ & KP_GATE_CLOSED);
    kp_record_own_time(start);
}

bool kp_gate_close(uint64_t patience)
{
    kp_gate |= KP_GATE_CLOSED;
    for (uint64_t deadline = kp_clock(CLOCK_MONOTONIC_RAW) + patience; kp_gate != KP_GATE_CLOSED;
         sched_yield())
        if (kp_clock(CLOCK_MONOTONIC_RAW) > deadline)
            return false;
    return true;
}

void kp_gate_open(void)
{
    kp_gate &= ~KP_GATE_CLOSED;
}
