/* Whether a cycle inside another is a loop of its own. It is if the outer one has a witness: a call
 * beside it that runs each time round. Without one, the outer cycle shows only where something rare
 * happened, and its iterations cannot be told from the inner one's. */
#include "analyzer/explain/loops/nest/cycles.h"

#include "analyzer/util/text.h"

enum {
    FEWEST_LEAVES_OF_STEP = 8, /* a cycle through fewer places may well be one statement's */
    MOST_EFFORT =
        1 << 22, /* members looked at again after a merge; enough for a choice of a thousand arms */
    BODY_PERCENT = 90, /* of the calls: such an inner cycle is the whole body, but for rare work */
};

enum certainty {
    CERTAIN,     /* it runs whenever the other does */
    UNKNOWN,     /* the source is not known, or the choice is a library's */
    CONDITIONAL, /* a branch of the loop's own code decides */
};

static const struct kp_place *place_at(const struct kp_cycles *cycles, uint32_t place)
{
    return &cycles->places->all.items[place];
}

static uint32_t place_of(const struct kp_cycles *cycles, struct kp_cycle_member member)
{
    return member.cycle == KP_NONE ? member.leaf : cycles->all.items[member.cycle].first;
}

static uint64_t visits_of(const struct kp_cycles *cycles, struct kp_cycle_member member)
{
    return member.cycle == KP_NONE ? cycles->visits[member.leaf]
                                   : cycles->all.items[member.cycle].runs;
}

/* A loop stands at its keyword, whatever branch its first call is in. */
static uint32_t line_of(const struct kp_cycles *cycles, struct kp_cycle_member member,
                        uint32_t place)
{
    const struct kp_cycle *cycle =
        member.cycle == KP_NONE ? NULL : &cycles->all.items[member.cycle];
    if (!cycle || cycle->first != place)
        return place_at(cycles, place)->position.line;
    return cycle->statement ? cycle->statement->construct.line : 0;
}

static enum certainty certainty_of(const struct kp_cycles *cycles, const struct kp_cycle *outer,
                                   struct kp_cycle_member member, struct kp_cycle_member inner)
{
    uint32_t own = place_of(cycles, member), fork = own, other = place_of(cycles, inner);
    kp_find_fork(cycles->places, &fork, &other);
    enum certainty certainty = place_at(cycles, fork)->statement ? CERTAIN : UNKNOWN;
    for (uint32_t at = own; at && at >= fork; at = place_at(cycles, at)->parent) {
        const struct kp_place *place = place_at(cycles, at);
        uint32_t line = line_of(cycles, member, at);
        if (!place->statement && kp_is_interpreted(place) && place->kind == KP_PLACE_CALL)
            certainty = UNKNOWN;
        /* Lines cannot say which of two calls on one of them is under its `if`. */
        if (at == fork && place->statement && line == place_at(cycles, other)->position.line &&
            kp_may_skip(&cycles->places->statements, place->statement, line, line - 1))
            certainty = UNKNOWN;
        if (!place->statement || !line ||
            !kp_may_skip(&cycles->places->statements, place->statement, line,
                         at == fork ? line_of(cycles, inner, other) : 0))
            continue;
        if (kp_is_users(place) || place->parent == place_at(cycles, outer->first)->parent)
            return CONDITIONAL;
        certainty = UNKNOWN;
    }
    return certainty;
}

/* Whether a function comes round although the source has no loop from the outer cycle down to it.
 * Only the interpreter's own loops, as in max(), could call it again, through a special method. */
static bool is_called_again(const struct kp_cycles *cycles, const struct kp_cycle *outer,
                            const struct kp_cycle *inner)
{
    uint32_t top = place_at(cycles, outer->first)->parent;
    if (inner->statement || inner->calls * 2 < outer->calls ||
        !kp_is_interpreted(place_at(cycles, inner->first)))
        return false;
    for (uint32_t at = inner->first; at > top; at = place_at(cycles, at)->parent) {
        const struct kp_place *place = place_at(cycles, at);
        const char *function = place->position.function ? place->position.function : "";
        if (place->kind == KP_PLACE_CALL
                ? !place->statement
                : kp_contains_any(function, KP_PARTS("^__getitem__", "^__next__")))
            return false;
    }
    return true;
}

static bool comes_before(const struct kp_cycles *cycles, struct kp_cycle_member member,
                         const struct kp_cycle *inner)
{
    uint32_t own = place_of(cycles, member), other = inner->first;
    kp_find_fork(cycles->places, &own, &other);
    return cycles->ranks[own] < cycles->ranks[other];
}

/* With no source to go by: a long step with a wait of its own, and after the same number of them
 * each time, a read. */
static bool looks_like_logging(const struct kp_cycles *cycles, const struct kp_cycle *outer,
                               struct kp_cycle_member inner)
{
    const struct kp_cycle *cycle = &cycles->all.items[inner.cycle];
    bool reads = false;
    if (cycle->statement || !cycle->waits || cycle->leaves < FEWEST_LEAVES_OF_STEP ||
        !cycle->runs || cycle->returns % cycle->runs ||
        !kp_is_interpreted(place_at(cycles, cycle->first)))
        return false;
    KP_EACH (member, outer->members) {
        if (member->cycle == inner.cycle)
            continue;
        if (comes_before(cycles, *member, cycle) && visits_of(cycles, *member) >= cycle->runs)
            return false;
        reads |= member->cycle == KP_NONE ? cycles->reads[member->leaf]
                                          : cycles->all.items[member->cycle].reads;
    }
    return reads;
}

/* It seldom comes round, and when it does it goes back to where the outer one does. */
static bool is_shortcut(const struct kp_cycles *cycles, const struct kp_cycle *outer,
                        const struct kp_cycle *inner)
{
    return !inner->statement && inner->first == outer->first && inner->returns < inner->runs &&
           place_at(cycles, inner->first)->kind == KP_PLACE_CALL;
}

/* At the least, since a run may end with a look at the loop's condition. */
static uint64_t count_iterations(const struct kp_cycles *cycles, uint32_t index)
{
    const struct kp_cycle *cycle = &cycles->all.items[index];
    return cycle->returns + (cycles->headed_by[cycle->first] == index ? 0 : cycle->runs);
}

/* A statement that repeats only now and then does so when a loop beside it is empty. */
static bool may_be_empty(const struct kp_cycles *cycles, struct kp_cycle_member member,
                         const struct kp_cycle *inner)
{
    const struct kp_cycle *all = cycles->all.items;
    return !inner->statement && inner->returns < inner->runs && member.cycle != KP_NONE &&
           all[all[member.cycle].named_by].statement;
}

/* The body is a witness to a cycle in the loop's header. */
static bool has_witness(const struct kp_cycles *cycles, uint32_t index,
                        struct kp_cycle_member inner)
{
    const struct kp_cycle *outer = &cycles->all.items[index],
                          *cycle = &cycles->all.items[inner.cycle];
    if (cycles->headed_by[cycle->first] == index)
        return true;
    bool has_rounds = (outer->returns || outer->per_thread) && !is_shortcut(cycles, outer, cycle);
    bool one_will_do =
        !is_called_again(cycles, outer, cycle) && !looks_like_logging(cycles, outer, inner);
    bool accompanies[2] = {false, false}; /* each of its runs: after it, and before */
    KP_EACH (member, outer->members) {
        uint64_t visits = visits_of(cycles, *member);
        if (member->cycle == inner.cycle || may_be_empty(cycles, *member, cycle) ||
            (cycles->headed_by[place_of(cycles, *member)] == index && visits <= outer->runs))
            continue;
        enum certainty certainty = certainty_of(cycles, outer, *member, inner);
        if (certainty == CERTAIN)
            return true;
        if (certainty == CONDITIONAL || !has_rounds)
            continue;
        accompanies[comes_before(cycles, *member, cycle)] |=
            visits == cycle->runs && cycle->returns >= cycle->runs;
        if ((one_will_do && visits >= count_iterations(cycles, index)) ||
            (accompanies[0] && accompanies[1]))
            return true;
    }
    return false;
}

static void take_members(struct kp_cycle *outer, struct kp_cycle *inner)
{
    KP_EACH (member, inner->members)
        KP_PUSH(outer->members, *member);
    free(inner->members.items);
    inner->members = (__typeof__(inner->members)){0};
    inner->merged = true;
}

static void merge(struct kp_cycles *cycles, struct kp_cycle *outer, struct kp_cycle_member *member)
{
    struct kp_cycle *inner = &cycles->all.items[member->cycle];
    const struct kp_cycle *named = &cycles->all.items[inner->named_by];
    *member = outer->members.items[--outer->members.count];
    if (named->statement && outer->statement && inner->calls == outer->calls &&
        kp_is_users(place_at(cycles, outer->first)) && !kp_is_users(place_at(cycles, named->first)))
        outer->hides = true;
    /* Whatever else the outer cycle holds is rare, and says less of where the loop is. */
    if (named->statement || (!cycles->all.items[outer->named_by].statement && !outer->per_thread))
        outer->named_by = inner->named_by;
    if (named->statement || inner->opaque == KP_NONE ||
        (outer->opaque == KP_NONE && inner->calls * 100 >= outer->calls * BODY_PERCENT))
        outer->opaque = inner->opaque;
    outer->per_thread =
        named->statement ? inner->per_thread : outer->per_thread || inner->per_thread;
    outer->returns += inner->returns;
    take_members(outer, inner);
}

/* Only the largest inner cycle, or the one that comes round most, can be the outer one's own. */
static bool merge_one(struct kp_cycles *cycles, uint32_t index)
{
    struct kp_cycle *all = cycles->all.items, *outer = &all[index];
    struct kp_cycle_member *likely[2] = {NULL, NULL};
    KP_EACH (member, outer->members) {
        if (member->cycle == KP_NONE)
            continue;
        const struct kp_cycle *cycle = &all[member->cycle];
        if (!likely[0] || cycle->runs + cycle->returns >
                              all[likely[0]->cycle].runs + all[likely[0]->cycle].returns)
            likely[0] = member;
        if (!likely[1] || cycle->calls > all[likely[1]->cycle].calls)
            likely[1] = member;
    }
    for (size_t i = 0; i < KP_COUNT(likely); i++)
        if (likely[i] && !has_witness(cycles, index, *likely[i])) {
            merge(cycles, outer, likely[i]);
            return true;
        }
    return false;
}

void kp_merge_cycles(struct kp_cycles *cycles)
{
    struct kp_cycle *all = cycles->all.items;
    for (uint32_t leaf = 0; leaf < cycles->places->all.count; leaf++)
        if (cycles->visits[leaf] && cycles->of_place[leaf] != KP_NONE) {
            struct kp_cycle *cycle = &all[cycles->of_place[leaf]];
            KP_PUSH(cycle->members, (struct kp_cycle_member){KP_NONE, leaf});
            cycle->calls += cycles->visits[leaf];
            cycle->reads |= cycles->reads[leaf];
            cycle->waits |= cycles->waits[leaf];
            cycle->leaves++;
        }
    size_t effort = 0;
    for (uint32_t index = (uint32_t)cycles->all.count; index--;) {
        struct kp_cycle *cycle = &all[index];
        while (merge_one(cycles, index) && effort < MOST_EFFORT)
            effort += cycle->members.count;
        bool comes_round = cycle->returns || cycle->per_thread;
        cycle->merged = !comes_round;
        if (cycle->parent == KP_NONE)
            continue;
        struct kp_cycle *parent = &all[cycle->parent];
        parent->calls += cycle->calls;
        parent->leaves += cycle->leaves;
        parent->reads |= cycle->reads;
        parent->waits |= cycle->waits;
        if (comes_round)
            KP_PUSH(parent->members, (struct kp_cycle_member){index});
        else
            take_members(parent, cycle);
    }
    KP_EACH (cycle, cycles->all)
        free(cycle->members.items);
}
