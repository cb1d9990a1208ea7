/* Where a call came from: its native and Python stacks, exact on every call.
 *
 * A thread keeps the origins that it has had, each with the evidence for both stacks in one list.
 * In a loop the last origin tells which comes next, so most calls cost one pass over one list.
 */
#pragma once

#include "preload/stacks/native_stack.h"
#include "preload/stacks/python/stack.h"
#include "trace/records.h"

enum {
    KP_ORIGIN_PLACES = 1 << 12,
    KP_ORIGIN_ARENA_WORDS = 1 << 18,
};

struct kp_origin {
    uint64_t key;
    uint32_t native_stack, python_stack;
    uint32_t count;
    bool lacks_python; /* the evidence does not cover that stack, so it is walked every time */
    struct kp_evidence evidence[];
};

/* Zeroed, it knows no origin. */
struct kp_origins {
    uint32_t used, latest;             /* offsets into the arena, whose start stays zeroed */
    uintptr_t python_state;            /* as of this call, where evidence can refer to it */
    uint32_t places[KP_ORIGIN_PLACES]; /* offsets, by an origin's key and by what led to it */
    uint64_t arena[KP_ORIGIN_ARENA_WORDS];
    struct kp_native_stacks native_stacks;
};

/* Where to look for a call's origin. `hint` is whatever else tends to differ when that does. */
KP_INLINE uint32_t *kp_origin_place(struct kp_origins *origins, const uintptr_t *innermost,
                                    uint64_t hint)
{
    uint64_t key = ((uint64_t)origins->latest << 20) + (uintptr_t)innermost * 3 + hint;
    return &origins->places[(key * 0x9e3779b97f4a7c15 >> 40) % KP_ORIGIN_PLACES];
}

/* The origin of the call whose return slot is `innermost`, or NULL if it was not the one expected.
 * A call that is recorded must pass what it finds to kp_note_origin. */
KP_INLINE const struct kp_origin *kp_expected_origin(struct kp_origins *origins,
                                                     const uintptr_t *innermost, uint64_t hint,
                                                     bool in_python)
{
    const struct kp_origin *origin =
        (const void *)&origins->arena[*kp_origin_place(origins, innermost, hint)];
    if (in_python)
        origins->python_state = kp_python_state();
    return kp_evidence_holds(origin->evidence, origin->count, innermost) ? origin : NULL;
}

/* As kp_expected_origin, but never NULL. It may change errno. */
const struct kp_origin *kp_find_origin(struct kp_origins *origins, struct kp_id_cache *cache,
                                       const uintptr_t *innermost, uint64_t hint);

KP_INLINE void kp_note_origin(struct kp_origins *origins, struct kp_id_cache *cache,
                              const struct kp_origin *origin, struct kp_call_record *out,
                              bool in_python)
{
    origins->latest = (uint32_t)((const uint64_t *)origin - origins->arena);
    out->native_stack = origin->native_stack;
    out->python_stack = origin->python_stack;
    if (in_python && KP_UNLIKELY(origin->lacks_python))
        out->python_stack = kp_python_stack(&origins->python_state, cache, NULL).id;
}
