/* `kprobe native`: captures a few of the program's steps, and runs them again from C.
 *
 * Nothing here runs unless KPROBE_TWIN is set. An API then passes each call between kp_twin_enter
 * and kp_twin_leave. Once the capture has begun, the process ends here, whatever happens: memory is
 * never freed, and any failure is a refusal.
 */
#pragma once

#include "preload/core/backend.h"
#include "preload/twin/steps.h"

/* What an API does for the twin. Those that return an int give 0, or its error. Lanes are the
 * twin's own streams, and stand for the program's. */
struct kp_twin_api {
    /* The capture begins. It refuses, or names the memory to watch. */
    void (*begin)(void);
    /* Waits for all of the program's work. */
    int (*drain)(void);
    int (*read)(uint64_t region, size_t offset, void *to, size_t size);
    int (*write)(uint64_t region, size_t offset, const void *from, size_t size);

    /* Makes new lanes. From then on, if `traced`, its calls are recorded. */
    int (*open)(unsigned lanes, bool traced);
    void *(*pin)(size_t size); /* NULL if copies gain nothing by that, or there is none */
    int (*issue)(const struct kp_twin_operation *operation, unsigned lane, void *host, bool blocks);
    int (*mark)(void **event, unsigned lane); /* the event is NULL at first */
    int (*follow)(void *event, unsigned lane);
    int (*await_event)(void *event);
    int (*await_lane)(unsigned lane);

    /* On lane 0. All are NULL in an API that has no graphs. */
    int (*begin_graph)(void);
    int (*end_graph)(void **graph);
    int (*launch_graph)(void *graph);
};

extern const struct kp_twin_api *kp_twin_api;

struct kp_twin_call {
    const struct kp_twin_api *api;
    const struct kp_driver_call *row;
    bool waits;                   /* it only waits, so other threads must be let in meanwhile */
    bool captured;                /* set by kp_twin_enter */
    struct kp_call_record record; /* as recorded, once it is made; all 0 if it was not */
};

/* Never returns once the capture has ended. */
void kp_twin_enter(struct kp_twin_call *call);

/* After the call. Until kp_twin_leave, the thread has the twin to itself. */
void kp_twin_return(struct kp_twin_call *call);

/* Never returns if the call ends the capture. */
void kp_twin_leave(const struct kp_twin_call *call);

/* Ends the capture early, before a call after which the steps so far could not be run again. */
_Noreturn void kp_twin_cut_short(const char *reason);

/* Waits for the program's work, and copies the memory that is newly watched. */
void kp_twin_settle(void);

/* Of a call's record; see trace/twin.h. */
uint64_t kp_twin_print(const struct kp_call_record *record);
