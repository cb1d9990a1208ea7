/* The program's loops, as its stacks show them.
 *
 * Where the lines under one function come round again, the source has a loop there, and each time
 * round is an iteration, whatever it launches. Loops nest and follow one another. A loop shows only
 * through its calls: one that holds nothing but another loop cannot be told from that one.
 */
#pragma once

#include "analyzer/explain/loops/nest/places.h"
#include "analyzer/model/sites.h"

enum {
    KP_FEWEST_STEPS = 5,     /* start-up repeats many things two to four times */
    KP_WARM_UP_DIVISOR = 10, /* no more than this share of a loop's steps count as early */
    /* An iteration of more calls is an epoch, or a whole answer: a large model's step has fewer. */
    KP_MOST_CALLS_OF_STEP = 10000,
    KP_LISTED_DIVISOR = 20, /* a loop with less than this share of the time does not matter */
};

/* What tells a loop in another run, or in an edited program. It holds no line number. */
struct kp_likeness {
    uint64_t file, functions; /* hashes: of the user's file's name, and of the way to the loop */
    uint64_t kernels[4];      /* a bit for each name */
    uint64_t steps;
    uint32_t depth; /* the loops around it in the source, and itself; 0 if that is not known */
};

struct kp_loop {
    uint32_t parent;           /* an earlier one, or KP_NONE */
    uint32_t place;            /* the first in its body */
    struct kp_site site;       /* its keyword; where the source is not known, a line that it runs */
    struct kp_position within; /* its first call; with no file, the module stands for one */
    struct kp_site under;      /* for a library's loop, the user's line that leads to it */
    uint64_t steps, runs;      /* its iterations in all, and how often it was entered */
    uint64_t calls;
    double weight; /* how much it launches */
    bool submits;  /* any work, and does not only wait */
    int64_t ns;    /* that its threads spent in it, or waiting for its work */
    struct kp_stretch time;
    uint32_t marker;   /* the beat that begins each iteration, where no move does; else KP_NONE */
    uint64_t unmarked; /* iterations that went another way, without that beat */
    bool per_thread, launches;
    bool shown; /* it is no mere repetition inside one statement, nor a helper thread's errands */
    struct kp_likeness likeness;
};

/* Lines of the source that a loop holds. */
struct kp_loop_lines {
    const char *file;
    uint32_t first, last, loop;
};

/* Loops are given by index, and KP_NONE is none. */
struct kp_loops {
    const struct kp_flow *flow;
    struct kp_places places;
    KP_ARRAY(struct kp_loop) all;
    KP_ARRAY(struct kp_loop_lines) lines;
    uint32_t *of_place;     /* the innermost that holds it */
    uint32_t *headed_by;    /* by place: the loop whose `for` or `while` line it is part of */
    uint32_t *of_move;      /* the one that it takes round */
    struct kp_stretch time; /* of all the calls */
};

void kp_find_loops(struct kp_loops *loops, const struct kp_flow *flow, struct kp_stacks *stacks,
                   struct kp_pool *pool);

/* A loop counts as holding itself. */
static inline bool kp_loop_holds(const struct kp_loops *loops, uint32_t outer, uint32_t inner)
{
    while (inner != KP_NONE && inner > outer)
        inner = loops->all.items[inner].parent;
    return inner == outer && inner != KP_NONE;
}

static inline uint32_t kp_loop_of_spot(const struct kp_loops *loops, uint32_t spot)
{
    return loops->of_place[loops->places.leaf_of_spot[spot]];
}

static inline int64_t kp_overlap(struct kp_stretch one, struct kp_stretch other)
{
    return KP_MAX(KP_MIN(one.end, other.end) - KP_MAX(one.start, other.start), 0);
}
