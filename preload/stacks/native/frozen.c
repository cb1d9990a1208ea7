#include "preload/stacks/native/frozen.h"

#include "preload/stacks/native/stack.h"

enum {
    PIECES_BELOW = 3
};

void kp_frozen_add(struct kp_frozen *frozen, const struct kp_chain *chain,
                   struct kp_circumstances seen)
{
    frozen->seen[frozen->count % KP_RECENT_CHAINS] = seen;
    frozen->chains[frozen->count++ % KP_RECENT_CHAINS] = *chain;
}

void kp_frozen_copy(struct kp_frozen *frozen, struct kp_memory_reader *reader)
{
    frozen->copied = 0;
    if (!frozen->count)
        return;
    uintptr_t sp = frozen->chains[(frozen->count - 1) % KP_RECENT_CHAINS].sp;
    frozen->start = (sp / KP_FROZEN_PIECE - PIECES_BELOW) * KP_FROZEN_PIECE;
    for (size_t i = 0, at = 0; i < KP_FROZEN_PIECES; i++, at += KP_FROZEN_PIECE)
        if (reader->copy(reader, frozen->memory + at, frozen->start + at, KP_FROZEN_PIECE))
            frozen->copied |= 1U << i;
}

static bool has_link(const struct kp_frozen *frozen, const struct kp_chain_link *link)
{
    uintptr_t at = link->slot - frozen->start, value;
    if (!link->slot)
        return true;
    /* Frames beyond the copy are taken on trust: the outer ones change seldom. */
    if (at > sizeof frozen->memory - sizeof value)
        return link->slot > frozen->start;
    memcpy(&value, frozen->memory + at, sizeof value);
    return frozen->copied >> at / KP_FROZEN_PIECE & 1 && kp_unsigned_address(value) == link->pc;
}

/* From which link outward the copy has them all. */
static uint32_t first_held(const struct kp_frozen *frozen, const struct kp_chain *chain)
{
    uint32_t first = chain->count;
    while (first && has_link(frozen, &chain->links[first - 1]))
        first--;
    return first;
}

static bool is_in_reach(const struct kp_frozen *frozen, const struct kp_chain *chain)
{
    return frozen->copied && chain->sp < frozen->start + sizeof frozen->memory;
}

bool kp_frozen_holds(const struct kp_frozen *frozen, const struct kp_chain *chain)
{
    return is_in_reach(frozen, chain) && !first_held(frozen, chain);
}

uint32_t kp_frozen_stack(const struct kp_frozen *frozen, struct kp_circumstances seen)
{
    const struct kp_chain *best = NULL;
    uint32_t best_first = 0, best_depth = 0;
    for (uint32_t age = 1; age <= frozen->count && age <= KP_RECENT_CHAINS; age++) {
        uint32_t index = (frozen->count - age) % KP_RECENT_CHAINS;
        const struct kp_chain *chain = &frozen->chains[index];
        if (frozen->seen[index].interpreted != seen.interpreted ||
            frozen->seen[index].asleep != seen.asleep || !is_in_reach(frozen, chain))
            continue;
        uint32_t first = first_held(frozen, chain);
        /* With no slot to check, a chain proves nothing. */
        if (chain->count > 1 && chain->count - first > best_depth) {
            best = chain;
            best_first = first;
            best_depth = chain->count - first;
        }
    }
    return best ? kp_chain_id(best, best_first) : 0;
}
