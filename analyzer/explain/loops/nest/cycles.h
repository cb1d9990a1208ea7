/* The stages of kp_find_loops.
 *
 * Where a thread goes back to an earlier child of some place, there is a cycle. It may be a loop in
 * that function. But the function may also have returned and been called again by a loop further
 * out, and a loop with a rare last line looks like two that nest. So each cycle is then either kept
 * as a loop, or merged with the one around it.
 */
#pragma once

#include "analyzer/explain/loops/loops.h"

/* What a cycle holds directly: an inner cycle, or else a leaf. */
struct kp_cycle_member {
    uint32_t cycle, leaf;
};

struct kp_cycle {
    uint32_t parent; /* always an earlier one, or KP_NONE */
    uint32_t
        first; /* its first child of the place whose children come round; or the leaf that does */
    uint32_t first_line, last_line;       /* of those children */
    const struct kp_statement *statement; /* the loop in the source, if that is known to be one */
    bool per_thread;                      /* each time round is a thread of its own */
    bool repeats;                         /* it is only one leaf, again and again */
    uint64_t runs, returns;               /* how often it was entered, and came round */
    uint64_t calls, leaves;
    bool reads, waits; /* some call in it fetches data; or waits at all */

    KP_ARRAY(struct kp_cycle_member) members;
    uint32_t named_by; /* itself, or one that was merged with it and is the truer loop */
    uint32_t opaque; /* the outermost of itself and those, if any, whose code has no known lines */
    bool hides;      /* it is the user's loop, and holds nothing but a library's */
    bool merged;
};

struct kp_cycles {
    const struct kp_flow *flow;
    const struct kp_places *places;
    KP_ARRAY(struct kp_cycle) all;
    uint32_t *of_place;  /* the innermost that holds it, or KP_NONE */
    uint32_t *headed_by; /* for each place, the cycle whose `for` or `while` line it is part of */
    uint32_t *of_move;   /* the one that it takes round, or KP_NONE */
    uint64_t *visits;    /* by leaf */
    uint32_t *ranks;     /* by place: its turn among its parent's children */
    bool *reads, *waits; /* by leaf */
    struct kp_pool *pool;
};

/* A move, as two children of one place see it. */
struct kp_edge {
    uint32_t from, to;
    uint64_t count;
    bool returns;
    uint32_t cycle;
};

/* Puts one place's children in the order in which they run, fills in their ranks, and marks the
 * edges that go back. */
void kp_order_children(struct kp_cycles *cycles, uint32_t *children, size_t count,
                       struct kp_edge *edges, size_t edge_count);

void kp_find_cycles(struct kp_cycles *cycles);

/* Marks as merged each cycle that is no loop of its own. Its returns are then its parent's. */
void kp_merge_cycles(struct kp_cycles *cycles);

/* The innermost that holds both; either may be KP_NONE. */
uint32_t kp_common_cycle(const struct kp_cycles *cycles, uint32_t one, uint32_t other);

/* The beat with which each time round begins, for a cycle that only its kernels' names can tell;
 * else KP_NONE. `indices` are all those in it. */
uint32_t kp_find_marker(const struct kp_flow *flow, const struct kp_cycle *cycle,
                        const uint32_t *indices, size_t count);
