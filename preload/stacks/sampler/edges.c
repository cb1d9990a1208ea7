#include "preload/stacks/sampler/edges.h"

/* An edge's score. A false one holds still by chance, when a loop comes round during the copies. */
enum {
    NEUTRAL = 64,
    HELD = 2, /* gained each time; one that did not hold loses 1 */
    LIKELY = NEUTRAL + 4 * HELD,
    HIGHEST = 2 * NEUTRAL,
    CERTAIN,
    SLOTS = 1 << 15,
};

static struct kp_id_slot slots[SLOTS];
static struct kp_id_cache scores = {slots, SLOTS, 0, 0};

static bool is_believed(const struct kp_raw_frame *caller, const struct kp_raw_frame *callee,
                        bool stood_still)
{
    uint64_t key = kp_hash(kp_hash_frame(callee->version, caller), callee->code);
    uint32_t score = kp_id_cache_get(&scores, key);
    if (score == CERTAIN)
        return true;
    bool held = !caller->changes && !(callee->changes & KP_CODE_CHANGED);
    score = score ? score : NEUTRAL;
    score = stood_still              ? CERTAIN
            : !held                  ? score - (score > 1)
            : score + HELD < HIGHEST ? score + HELD
                                     : HIGHEST;
    kp_id_cache_put(&scores, key, score);
    return score > (held ? NEUTRAL : LIKELY);
}

void kp_cut_at_doubt(struct kp_raw_stack *stack)
{
    bool stood_still = true;
    for (uint32_t i = 0; i < stack->depth; i++)
        stood_still &= !stack->frames[i].changes;
    uint32_t first = 0;
    for (uint32_t i = 1; i < stack->depth; i++)
        if (!is_believed(&stack->frames[i], &stack->frames[i - 1], stood_still))
            first = i;
    stack->depth -= first;
    memmove(stack->frames, stack->frames + first, stack->depth * sizeof *stack->frames);
}
