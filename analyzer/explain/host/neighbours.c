#include "analyzer/explain/host/neighbours.h"

enum {
    LIKE_LENGTHS = 4,         /* the largest ratio between them */
    SHORT_GAP_NS = 16 * 1000, /* all shorter ones are alike */
    MOST_LOOKS = 256,         /* at samples and lenders, for one gap; it bounds the work */
};

/* The calls on either side of a gap, as outlines. */
struct sides {
    uint32_t before, after, common;
};

struct kp_lender {
    const struct kp_mixture *mixture;
    struct sides sides;
    uint32_t previous; /* under the same key, plus one */
};

/* A stack without its native frames, if it has others. */
static uint32_t outline_of(const struct kp_stacks *stacks, uint32_t stack)
{
    uint32_t at = stack;
    while (stacks->frames.items[at].module)
        at = stacks->frames.items[at].caller;
    return at ? at : stack;
}

static struct sides sides_of(struct kp_stacks *stacks, struct kp_raw_stacks before,
                             struct kp_raw_stacks after)
{
    uint32_t one = outline_of(stacks, kp_whole_stack(stacks, before)),
             other = outline_of(stacks, kp_whole_stack(stacks, after));
    return (struct sides){one, other, kp_common_stack(stacks, one, other)};
}

static uint64_t key_of(struct sides sides, bool wide)
{
    return wide ? (uint64_t)KP_NONE << 32 | sides.common
                : (uint64_t)sides.before << 32 | sides.after;
}

static void list_lenders(struct kp_neighbours *neighbours)
{
    KP_EACH (mixture, neighbours->gaps->mixtures) {
        struct sides sides = sides_of(neighbours->gaps->stacks, mixture->before, mixture->after);
        for (int wide = 0; wide < 2; wide++) {
            uint64_t key = key_of(sides, wide);
            KP_PUSH(neighbours->lenders,
                    (struct kp_lender){mixture, sides, kp_map_get(&neighbours->latest, key)});
            kp_map_put(&neighbours->latest, key, (uint32_t)neighbours->lenders.count);
        }
    }
}

/* The stack's frame just beneath `above`, or NULL if it ends there. */
static const struct kp_position *next_beneath(const struct kp_stacks *stacks, uint32_t stack,
                                              uint32_t above)
{
    while (stack > above && stacks->frames.items[stack].caller != above)
        stack = stacks->frames.items[stack].caller;
    return stack > above ? &stacks->frames.items[stack].position : NULL;
}

static bool comes_before(const struct kp_position *one, const struct kp_position *other)
{
    return one && other && one->file == other->file && one->function == other->function &&
           one->line < other->line;
}

/* Whether the way from one call to the other leads through this stack: it returns from the first,
 * enters the second, or is on a line between the two. */
static bool lies_between(const struct kp_stacks *stacks, uint32_t stack, struct sides sides)
{
    uint32_t with_before = kp_common_stack(stacks, stack, sides.before),
             with_after = kp_common_stack(stacks, stack, sides.after);
    uint32_t fork = KP_MAX(with_before, with_after);
    if (fork < sides.common)
        return false;
    const struct kp_position *own = next_beneath(stacks, stack, fork);
    return !own ||
           ((with_before < fork || comes_before(next_beneath(stacks, sides.before, fork), own)) &&
            (with_after < fork || comes_before(own, next_beneath(stacks, sides.after, fork))));
}

/* Negative if the stack is nearer to the call before, and positive if to the call after. */
static int leaning(const struct kp_stacks *stacks, uint32_t stack, struct sides sides)
{
    uint32_t with_before = kp_common_stack(stacks, stack, sides.before),
             with_after = kp_common_stack(stacks, stack, sides.after);
    return KP_ORDER(with_after, with_before);
}

static bool are_alike(double one, double other)
{
    one = KP_MAX(one, SHORT_GAP_NS);
    other = KP_MAX(other, SHORT_GAP_NS);
    return one <= LIKE_LENGTHS * other && other <= LIKE_LENGTHS * one;
}

struct kp_mixture kp_borrow_samples(struct kp_neighbours *neighbours, struct kp_raw_stacks before,
                                    struct kp_raw_stacks after, int64_t length,
                                    struct kp_pool *pool)
{
    struct kp_stacks *stacks = neighbours->gaps->stacks;
    if (!neighbours->lenders.count)
        list_lenders(neighbours);
    struct sides sides = sides_of(stacks, before, after);
    uint32_t ends[] = {kp_whole_stack(stacks, before), kp_whole_stack(stacks, after)};
    struct kp_mixture borrowed = {0};
    double total = 0;
    for (int wide = 0; wide < 2 && !borrowed.activities.count; wide++) {
        size_t looks = 0;
        for (uint32_t at = kp_map_get(&neighbours->latest, key_of(sides, wide));
             at && looks++ < MOST_LOOKS; at = neighbours->lenders.items[at - 1].previous) {
            const struct kp_mixture *lender = neighbours->lenders.items[at - 1].mixture;
            struct sides theirs = neighbours->lenders.items[at - 1].sides;
            if (!are_alike(lender->length, (double)length))
                continue;
            KP_EACH (activity, lender->activities) {
                uint32_t outline = outline_of(stacks, activity->stack);
                looks++;
                if (!outline ||
                    (wide && (!lies_between(stacks, outline, sides) ||
                              leaning(stacks, outline, sides) != leaning(stacks, outline, theirs))))
                    continue;
                struct kp_activity *taken = KP_PUSH_IN(pool, borrowed.activities, *activity);
                /* Other native frames belong to the lender's operators. */
                taken->stack =
                    KP_MAX(outline, KP_MAX(kp_common_stack(stacks, activity->stack, ends[0]),
                                           kp_common_stack(stacks, activity->stack, ends[1])));
                taken->share *= (double)lender->samples;
                total += taken->share;
            }
        }
    }
    KP_EACH (activity, borrowed.activities)
        activity->share /= total;
    return borrowed;
}

void kp_neighbours_deinit(struct kp_neighbours *neighbours)
{
    free(neighbours->lenders.items);
    kp_map_deinit(&neighbours->latest);
}
