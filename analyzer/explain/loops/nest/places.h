/* The flow's stacks as one tree. Beneath a function come the places in it that make calls, beneath
 * a place the functions that it calls, and each branch ends in a driver function: a leaf.
 *
 * Unlike a whole stack's frames, two calls on one line are two places. Place 0 is the root, and a
 * parent's index is lower than its children's.
 */
#pragma once

#include "analyzer/explain/host/stacks.h"
#include "analyzer/explain/loops/nest/statements.h"
#include "analyzer/model/flow.h"

enum kp_place_kind {
    KP_PLACE_FUNCTION,
    KP_PLACE_CALL,
    KP_PLACE_LEAF,
};

struct kp_place {
    uint32_t parent;
    enum kp_place_kind kind;
    struct kp_position position; /* a function's has the line at which it was first seen */
    const char *module;          /* of native code */
    uint64_t offset;             /* grows with the place in an interpreted function; or 0 */
    const struct kp_statement *statement; /* of a call; NULL if its source is not known */
    enum kp_owner owner;
    bool standard;
    bool uncached; /* it is a framework's way to a call that is not yet cached, or beneath that */
    bool in_framework; /* it is a framework's or a vendor's code, or beneath such */
};

struct kp_places {
    KP_ARRAY(struct kp_place) all;
    uint32_t *leaf_of_spot;
    kp_statements statements;
};

struct kp_places kp_find_places(const struct kp_flow *flow, struct kp_stacks *stacks,
                                struct kp_pool *pool);

static inline bool kp_is_interpreted(const struct kp_place *place)
{
    return place->position.file && !place->module;
}

static inline bool kp_is_lambda(const struct kp_place *place)
{
    return place->position.function && strcmp(place->position.function, "<lambda>") == 0;
}

static inline bool kp_is_users(const struct kp_place *place)
{
    return place->owner >= KP_OWNER_ANONYMOUS;
}

/* Leaves the two as the children of the place where their ways part. If one is the other or lies
 * beneath it, both become that one. */
void kp_find_fork(const struct kp_places *places, uint32_t *one, uint32_t *other);
