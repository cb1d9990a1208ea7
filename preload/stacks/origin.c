#include "preload/stacks/origin.h"

enum {
    MOST_EVIDENCE = KP_NATIVE_EVIDENCE + KP_STACK_EVIDENCE
};

static uint32_t size_in_words(uint32_t count)
{
    return (uint32_t)(sizeof(struct kp_origin) + (count + 1) * sizeof(struct kp_evidence)) / 8;
}

static struct kp_origin *origin_at(struct kp_origins *origins, uint32_t offset)
{
    return (struct kp_origin *)&origins->arena[offset];
}

static void read_stacks(struct kp_origins *origins, struct kp_id_cache *cache,
                        const uintptr_t *innermost, struct kp_origin *origin)
{
    struct kp_native_stack native =
        kp_native_stack(&origins->native_stacks, innermost, origin->evidence);
    struct kp_interpreted_stack interpreted = {0};
    if (kp_has_interpreter())
        interpreted =
            kp_interpreted_stack(&origins->thread_state, cache, origin->evidence + native.count);
    *origin = (struct kp_origin){
        .key = kp_hash(kp_hash(interpreted.count ? interpreted.key : 0, native.id),
                       (uintptr_t)innermost),
        .native_stack = native.id,
        .interpreted_stack = interpreted.id,
        .count = native.count + interpreted.count,
        .needs_walk = kp_has_interpreter() && !interpreted.count,
    };
    origin->evidence[origin->count] = kp_evidence_end(origin->evidence);
}

/* Returns the origin's offset. One that has been had before keeps its own, or no loop would ever
 * close, but takes the new evidence: a generator's frame, for one, can lie anywhere. */
static __attribute__((noinline)) uint32_t
learn(struct kp_origins *origins, struct kp_id_cache *cache, const uintptr_t *innermost)
{
    if (!origins->used || origins->used + size_in_words(MOST_EVIDENCE) > KP_ORIGIN_ARENA_WORDS) {
        memset(origins->places, 0, sizeof origins->places);
        origins->used = size_in_words(0);
    }
    struct kp_origin *found = origin_at(origins, origins->used);
    read_stacks(origins, cache, innermost, found);
    uint32_t *place = &origins->places[found->key % KP_ORIGIN_PLACES];
    struct kp_origin *known = origin_at(origins, *place);
    if (known->key == found->key && known->count == found->count) {
        memcpy(known, found, size_in_words(found->count) * sizeof *origins->arena);
    } else {
        *place = origins->used;
        origins->used += size_in_words(found->count);
    }
    return *place;
}

KP_HOT const struct kp_origin *kp_find_origin(struct kp_origins *origins, struct kp_id_cache *cache,
                                              const uintptr_t *innermost, uint64_t hint)
{
    const struct kp_origin *origin =
        kp_expected_origin(origins, innermost, hint, kp_has_interpreter());
    if (KP_LIKELY(origin))
        return origin;
    uint32_t offset = learn(origins, cache, innermost);
    *kp_origin_place(origins, innermost, hint) = offset;
    return origin_at(origins, offset);
}
