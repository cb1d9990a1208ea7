#include "preload/stacks/sampler/edges.h"

/* An edge's score. Of short calls on another core, a true edge holds still one time in five or ten.
 * A false one does so far more seldom, when a loop comes round or stalls between the copies. */
enum {
    HELD = 12,              /* gained each time; one that did not hold loses 1 */
    STOOD_STILL = 2 * HELD, /* if the whole stack held */
    /* No one stroke of luck lifts an edge past the next of these. */
    LOWEST = 1,
    NEUTRAL = LOWEST + STOOD_STILL,
    LIKELY = NEUTRAL + STOOD_STILL,
    HIGHEST = LIKELY + 4 * STOOD_STILL,
    CERTAIN,
    SLOTS = 1 << 15,
};

static struct kp_id_slot slots[SLOTS];
static struct kp_id_cache scores = {slots, SLOTS, 0, 0};

static bool is_believed(const struct kp_raw_frame *caller, const struct kp_raw_frame *callee,
                        bool stood_still, bool was_off_core)
{
    uint64_t key = kp_hash(kp_hash_frame(callee->version, caller), callee->code);
    uint32_t score = kp_id_cache_get(&scores, key);
    if (score == CERTAIN)
        return true;
    bool held = !caller->changes && !(callee->changes & KP_CODE_CHANGED);
    uint32_t gain = stood_still ? STOOD_STILL : HELD;
    score = score ? score : NEUTRAL;
    score = stood_still && was_off_core ? CERTAIN
            : !held                     ? score - (score > LOWEST)
            : score + gain < HIGHEST    ? score + gain
                                        : HIGHEST;
    kp_id_cache_put(&scores, key, score);
    return score > (held ? NEUTRAL : LIKELY);
}

void kp_cut_at_doubt(struct kp_raw_stack *stack, bool was_off_core)
{
    bool stood_still = true;
    for (uint32_t i = 0; i < stack->depth; i++)
        stood_still &= !stack->frames[i].changes;
    uint32_t first = 0;
    for (uint32_t i = 1; i < stack->depth; i++)
        if (!is_believed(&stack->frames[i], &stack->frames[i - 1], stood_still, was_off_core))
            first = i;
    stack->depth -= first;
    memmove(stack->frames, stack->frames + first, stack->depth * sizeof *stack->frames);
}
