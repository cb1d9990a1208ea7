/* A device timer that must be switched on and off for the whole process, as CUPTI must. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum kp_timer_state {
    KP_DETACHED,
    KP_RESTING, /* attached, but making no records of device work */
    KP_TIMING,
    KP_FAILED, /* for good */
};

struct kp_timer {
    _Atomic enum kp_timer_state *state;
    const char *problem; /* once it has failed */

    /* These are for the thread that has closed the gate. Each waits up to `patience` nanoseconds
     * for the device, and may get nowhere. With `at_once`, timing ends even if that keeps the timer
     * from ever being detached. */
    void (*time)(uint64_t patience);
    void (*rest)(uint64_t patience, bool at_once);
    /* Makes way for another profiler, and fails. It may wait only if the gate did close. */
    void (*give_up)(bool may_wait);
    /* What the operations timed since the last time cost the program beyond the usual, in ns. */
    uint64_t (*take_extra_cost)(void);

    bool (*lingers)(void);      /* it is attached in vain, so `rest` is worth another try */
    bool (*is_held_up)(void);   /* no switch may be made for now */
    bool (*is_flushing)(void);  /* which holds the gate, but waits for nothing of the program's */
    bool (*has_finished)(void); /* it must be left alone from now on */
    void (*count_launches)(uint64_t launches); /* of kernels, recorded or not; from any thread */
};
