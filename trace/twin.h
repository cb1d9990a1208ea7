/* What `kprobe native` and the recorder tell each other. Both are of one build.
 *
 * The command leaves an order in a folder of its own and names that in KPROBE_TWIN. The first
 * process to carry it out takes the order away, and answers through a pipe in the same folder.
 */
#pragma once

#include "trace/records.h"

#include <stdbool.h>

#define KP_TWIN_ORDER "order"
#define KP_TWIN_PIPE "pipe"

/* A stack's print is the same in every run of a program. It is of the lines of interpreted code if
 * there are any, and else of native addresses; the empty stack's is 0. */
static inline uint64_t kp_print_onward(uint64_t print, uint64_t line_or_address)
{
    uint64_t mixed = (print + 1) * 0x9e3779b97f4a7c15 + line_or_address;
    return mixed ^ mixed >> 29;
}

/* A call's print is its stack's, onward by its function's id. */
struct kp_twin_order {
    uint64_t print;  /* of the calls that end a step */
    uint64_t passed; /* the capture begins after so many of them */
    uint32_t period; /* of them in each step */
    uint32_t steps;  /* to capture, at most */
    bool traced;     /* end with a run that is recorded */
};

enum kp_rung {
    KP_RUNG_WAITING, /* with the program's own waits */
    KP_RUNG_NATIVE,  /* with one wait in each step that has any */
    KP_RUNG_GRAPH,
    KP_RUNGS
};

enum kp_twin_check {
    KP_TWIN_IDENTICAL,
    KP_TWIN_VARIES,
    KP_TWIN_DIFFERENT,
    KP_TWIN_UNCHECKED,
};

/* The median step, and the tenth and ninetieth percentiles; all 0 if it was not timed. */
struct kp_step_times {
    int64_t median, low, high;
};

struct kp_twin_result {
    struct kp_step_times rungs[KP_RUNGS];
    enum kp_twin_check check;
    uint64_t changed_bytes;   /* by the program, over all the captured steps */
    uint64_t differing_bytes; /* between the twin and the program, at most */
    uint64_t varying_bytes;   /* between two runs of the twin, at most */
    bool paced; /* each step waits; else the times are means over runs of all steps but the first */
    uint32_t steps, streams;
    uint32_t operations, fewest_operations, most_operations; /* in a step */
    uint64_t traced_from;                                    /* when the recorded run began */
};

enum kp_twin_news {
    KP_TWIN_CAPTURING, /* this and the next two also show that it is still at work */
    KP_TWIN_DRAINING,  /* it waits for the program's work to end */
    KP_TWIN_REPLAYING,
    KP_TWIN_WARNING,
    KP_TWIN_REFUSED, /* nothing was replayed; this and the next two are its last words */
    KP_TWIN_FAILED,
    KP_TWIN_DONE,
};

struct kp_twin_message {
    enum kp_twin_news news;
    int32_t pid;
    uint64_t print; /* of the call that it is about, or 0 */
    char kind[32];  /* of a warning */
    char text[256];
    struct kp_twin_result result;
};
