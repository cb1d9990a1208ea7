/* Cuts the calls into one loop's steps, as they go by.
 *
 * A step holds the calls of all threads while one thread, its owner, goes round once. Where the
 * next begins shows only at its first launch, so the cutter marks the place beforehand. Threads
 * that run the loop side by side all count, but only one at a time has steps.
 */
#pragma once

#include "analyzer/explain/loops/loops.h"

/* What a call means. They apply in this order, before the call itself. */
enum kp_cut {
    KP_CUT_MARK = 1 << 0,  /* if the step is over, it ended before this call */
    KP_CUT_END = 1 << 1,   /* it is over, since the latest mark */
    KP_CUT_DROP = 1 << 2,  /* it was no whole step */
    KP_CUT_NEXT = 1 << 3,  /* the next began at that mark */
    KP_CUT_TAKEN = 1 << 4, /* another thread has taken over, and began the next at `began` */
    KP_CUT_OPEN = 1 << 5,  /* one begins here, with none before it */
    KP_CUT_RIVAL = 1 << 6, /* the call is part of another thread's iteration */
};

struct kp_cutter {
    const struct kp_loops *loops;
    const struct kp_loop *loop;
    struct kp_stretch within;
    uint8_t *spots, *moves;
    struct kp_cut_thread *threads;
    uint32_t owner, breaks;
    bool marked, finished;

    uint64_t steps; /* iterations so far, of all threads */
    uint32_t began; /* see KP_CUT_TAKEN */
};

/* Only calls within this time count. `serving` says for each thread whether it waits for input. */
struct kp_cutter kp_new_cutter(const struct kp_loops *loops, uint32_t loop,
                               struct kp_stretch within, const bool *serving, struct kp_pool *pool);

/* Returns a set of enum kp_cut. */
unsigned kp_cut(struct kp_cutter *cutter, const struct kp_timeline *timeline, uint32_t index);

/* The same for the end of the calls. */
unsigned kp_finish_cutting(struct kp_cutter *cutter);

/* The first of a run takes in whatever came before the loop. It is a step only if there are hardly
 * any others. */
static inline bool kp_keeps_first_steps(const struct kp_loop *loop)
{
    return !loop->per_thread && loop->steps < 2 * loop->runs;
}
