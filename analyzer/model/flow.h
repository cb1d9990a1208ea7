/* From which place in the code to which each thread went, and how often: all that it takes to find
 * a program's loops, in memory that does not grow with the length of the run.
 *
 * Only calls that submit work or wait for it count. Others come and go with a cache's state.
 */
#pragma once

#include "analyzer/model/timeline.h"

/* One driver function, called from one stack. */
struct kp_spot {
    uint32_t python_stack, native_stack;
    uint16_t function;
    uint8_t category;
    bool waits, reads;
    uint64_t calls;
    int64_t ns; /* in those calls */
    struct kp_stretch time;
};

/* A spot with the graph, or the name of the kernel, that it launches. */
struct kp_beat {
    uint64_t key;
    uint32_t spot;
    uint32_t next, next_move; /* what followed it last time, which saves most look-ups */
    uint32_t thread;
    const char *kernel;
    uint64_t calls;
    uint64_t ordinal, distance; /* of its latest call in the thread's, and from the one before */
    uint64_t regular;           /* how often that distance was the same as the time before */
};

struct kp_move {
    uint32_t from, to; /* spots */
    uint64_t count;
    int64_t between; /* the two calls */
    int64_t waited;  /* in the second, for the work of the first */
};

struct kp_strand {
    uint64_t calls;
    uint32_t first, last; /* beats */
    struct kp_stretch time;
    int64_t last_start;
};

/* Zeroed, it is empty. Each list is in the order of first appearance. */
struct kp_flow {
    KP_ARRAY(struct kp_spot) spots;
    KP_ARRAY(struct kp_beat) beats;
    KP_ARRAY(struct kp_move) moves;
    KP_ARRAY(struct kp_strand) threads; /* as the timeline numbers them */
    uint64_t calls, captured, captures; /* the latter two: launches into graphs, and those graphs */
    struct kp_map spot_numbers, beat_numbers, move_numbers;
};

static inline bool kp_is_beat(const struct kp_call *call)
{
    return kp_submits(call) || (kp_is_sync(call) && kp_took_effect(call));
}

/* Adds the timeline's calls from `first` up to `end`. Each thread's must come in order. */
void kp_add_to_flow(struct kp_flow *flow, const struct kp_timeline *timeline, size_t first,
                    size_t end);

struct kp_passage {
    uint32_t beat, move; /* KP_NONE if the flow has none such */
};

/* Where a call takes a thread whose last beat was `from`, which may be KP_NONE. */
struct kp_passage kp_follow_flow(const struct kp_flow *flow, const struct kp_timeline *timeline,
                                 uint32_t from, const struct kp_call *call);

/* Nothing can be added after this. */
void kp_hand_over_flow(struct kp_flow *flow, struct kp_pool *pool);
