/* Where a call came from: its native and interpreted stacks, exact on every call.
 *
 * A thread keeps the origins that it has had, each with the evidence for both stacks in one list.
 * In a loop the last origin tells which comes next, so most calls cost one pass over one list.
 */
#pragma once

#include "preload/stacks/native/stack.h"
#include "preload/stacks/runtime.h"

enum {
    KP_ORIGIN_PLACES = 1 << 12,
    KP_ORIGIN_ARENA_WORDS = 1 << 18,
};

struct kp_origin {
    uint64_t key;
    uint32_t native_stack, interpreted_stack;
    uint32_t count;
    bool needs_walk; /* the evidence does not cover that stack, so it is walked every time */
    struct kp_evidence evidence[];
};

/* Zeroed, it knows no origin. */
struct kp_origins {
    uint32_t used, latest;             /* offsets into the arena, whose start stays zeroed */
    uintptr_t thread_state;            /* as of this call, where evidence can refer to it */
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
                                                     bool interpreted)
{
    const struct kp_origin *origin =
        (const void *)&origins->arena[*kp_origin_place(origins, innermost, hint)];
    if (interpreted)
        origins->thread_state = kp_interpreter_state();
    return kp_evidence_holds(origin->evidence, origin->count, innermost) ? origin : NULL;
}

/* As kp_expected_origin, but never NULL. It may change errno. */
const struct kp_origin *kp_find_origin(struct kp_origins *origins, struct kp_id_cache *cache,
                                       const uintptr_t *innermost, uint64_t hint);

KP_INLINE void kp_note_origin(struct kp_origins *origins, struct kp_id_cache *cache,
                              const struct kp_origin *origin, struct kp_call_record *out,
                              bool interpreted)
{
    origins->latest = (uint32_t)((const uint64_t *)origin - origins->arena);
    out->native_stack = origin->native_stack;
    out->python_stack = origin->interpreted_stack;
    if (interpreted && KP_UNLIKELY(origin->needs_walk))
        out->python_stack = kp_interpreted_stack(&origins->thread_state, cache, NULL).id;
}
