#include "analyzer/explain/loops/nest/names.h"

#include <math.h>

enum {
    FEWEST_LAYERS =
        4, /* a shorter period in a library's loop is more likely a block of like layers */
    FEWEST_GRAPH_NODES = 10, /* what a replay counts for if its graph was not seen being captured */
    COPIES_PER_LAUNCH = 10,  /* a loop that only moves data is more likely loading than running */
};

/* What is gathered of a loop on the way. */
struct draft {
    uint32_t cycle, leaf;
    uint64_t waits;
    bool helps; /* it runs on a framework's own thread */
};

struct builder {
    struct kp_loops *loops;
    struct kp_cycles cycles;
    uint32_t *of_cycle;
    struct draft *drafts;
};

static uint32_t loop_of(const struct builder *builder, uint32_t cycle)
{
    return cycle == KP_NONE ? KP_NONE : builder->of_cycle[cycle];
}

static void list_loops(struct builder *builder, struct kp_pool *pool)
{
    struct kp_loops *loops = builder->loops;
    const struct kp_cycles *cycles = &builder->cycles;
    for (uint32_t i = 0; i < cycles->all.count; i++) {
        const struct kp_cycle *cycle = &cycles->all.items[i];
        uint32_t parent = loop_of(builder, cycle->parent);
        builder->of_cycle[i] = cycle->merged ? parent : (uint32_t)loops->all.count;
        if (!cycle->merged) {
            builder->drafts[loops->all.count] = (struct draft){i};
            KP_PUSH_IN(pool, loops->all,
                       (struct kp_loop){parent, .steps = cycle->runs + cycle->returns,
                                        .runs = cycle->runs, .calls = cycle->calls,
                                        .time = {INT64_MAX, 0}, .marker = KP_NONE,
                                        .per_thread = cycle->per_thread});
        }
        const struct kp_construct *known = cycle->statement ? &cycle->statement->construct : NULL;
        const char *file = loops->places.all.items[cycle->first].position.file;
        if (file && builder->of_cycle[i] != KP_NONE)
            KP_PUSH_IN(pool, loops->lines,
                       (struct kp_loop_lines){file, known ? known->line : cycle->first_line,
                                              known ? known->last : cycle->last_line,
                                              builder->of_cycle[i]});
    }
    for (size_t i = 0; i < loops->places.all.count; i++) {
        uint32_t head = cycles->headed_by[i], loop = loop_of(builder, head);
        bool names =
            loop != KP_NONE && cycles->all.items[builder->drafts[loop].cycle].named_by == head;
        loops->of_place[i] = loop_of(builder, cycles->of_place[i]);
        loops->headed_by[i] = names ? loop : KP_NONE;
    }
    for (size_t i = 0; i < loops->flow->moves.count; i++)
        loops->of_move[i] = loop_of(builder, cycles->of_move[i]);
}

static double weight_of(const struct kp_flow *flow, const struct kp_spot *spot)
{
    uint64_t nodes = KP_MAX(flow->captured / KP_MAX(flow->captures, 1), FEWEST_GRAPH_NODES);
    return (double)spot->calls * (spot->category == KP_LAUNCH         ? 1
                                  : spot->category == KP_GRAPH_LAUNCH ? (double)nodes
                                                                      : 1.0 / COPIES_PER_LAUNCH);
}

static struct kp_stretch join(struct kp_stretch one, struct kp_stretch other)
{
    return (struct kp_stretch){KP_MIN(one.start, other.start), KP_MAX(one.end, other.end)};
}

#define EACH_AROUND(at, loops, innermost) \
    for (uint32_t(at) = (innermost); (at) != KP_NONE; (at) = (loops)->all.items[at].parent)

static void add_up_calls(const struct builder *builder)
{
    struct kp_loops *loops = builder->loops;
    const struct kp_flow *flow = loops->flow;
    bool has_python = false;
    KP_EACH (spot, flow->spots)
        has_python |= spot->python_stack;
    loops->time = (struct kp_stretch){INT64_MAX, 0};
    for (uint32_t i = 0; i < flow->spots.count; i++) {
        const struct kp_spot *spot = &flow->spots.items[i];
        loops->time = join(loops->time, spot->time);
        EACH_AROUND(at, loops, kp_loop_of_spot(loops, i))
        {
            struct kp_loop *loop = &loops->all.items[at];
            struct draft *draft = &builder->drafts[at];
            loop->weight += weight_of(flow, spot);
            loop->ns += spot->ns;
            loop->time = join(loop->time, spot->time);
            loop->launches |= spot->category == KP_LAUNCH || spot->category == KP_GRAPH_LAUNCH;
            loop->submits |= !spot->waits || spot->category == KP_COPY || loop->launches;
            draft->leaf = draft->leaf ? draft->leaf : loops->places.leaf_of_spot[i];
            draft->waits += spot->waits ? spot->calls : 0;
            draft->helps |= has_python && !spot->python_stack;
        }
    }
    KP_EACH (beat, flow->beats) {
        uint64_t bit =
            kp_mix_text(flow->spots.items[beat->spot].category, beat->kernel ? beat->kernel : "");
        EACH_AROUND(at, loops, kp_loop_of_spot(loops, beat->spot))
        loops->all.items[at].likeness.kernels[bit / 64 % 4] |= (uint64_t)1 << bit % 64;
    }
}

/* A last look at the condition is no iteration. */
static void leave(struct kp_loops *loops, uint32_t spot, uint32_t loop, uint64_t count)
{
    if (loop != KP_NONE && loops->headed_by[loops->places.leaf_of_spot[spot]] == loop)
        loops->all.items[loop].steps -= KP_MIN(count, loops->all.items[loop].steps);
}

static void add_up_moves(struct kp_loops *loops)
{
    const struct kp_flow *flow = loops->flow;
    for (size_t i = 0; i < flow->moves.count; i++) {
        const struct kp_move *move = &flow->moves.items[i];
        uint32_t turned = loops->of_move[i], to = kp_loop_of_spot(loops, move->to);
        bool stays = false;
        EACH_AROUND(at, loops, kp_loop_of_spot(loops, move->from))
        {
            stays = stays || (turned == KP_NONE ? kp_loop_holds(loops, at, to) : at == turned);
            loops->all.items[at].ns += stays ? move->between : move->waited;
            if (!stays)
                leave(loops, move->from, at, move->count);
        }
    }
    KP_EACH (thread, flow->threads)
        if (thread->calls) {
            uint32_t spot = flow->beats.items[thread->last].spot;
            leave(loops, spot, loops->headed_by[loops->places.leaf_of_spot[spot]], 1);
        }
}

/* How often the statement that makes the marker's call took the way of a first call instead. */
static uint64_t count_uncached(const struct kp_loops *loops, uint32_t marker)
{
    const struct kp_place *places = loops->places.all.items;
    const uint32_t *leaves = loops->places.leaf_of_spot;
    uint32_t statement = leaves[loops->flow->beats.items[marker].spot];
    while (statement && !kp_is_interpreted(&places[statement]))
        statement = places[statement].parent;
    uint64_t count = 0;
    KP_EACH (move, loops->flow->moves) {
        uint32_t from = leaves[move->from], to = leaves[move->to];
        if (!statement || !places[from].uncached || places[to].uncached)
            continue;
        kp_find_fork(&loops->places, &from, &to);
        count += places[from].parent == statement ? move->count : 0;
    }
    return count;
}

/* Where a loop's body is one call into a framework, only the kernels show where that call ends. */
static void find_markers(const struct builder *builder)
{
    KP_SCRATCH(scratch);
    struct kp_loops *loops = builder->loops;
    const struct kp_cycles *cycles = &builder->cycles;
    const struct kp_flow *flow = loops->flow;
    struct wanted {
        bool is;
        KP_ARRAY(uint32_t) beats;
    } *wanted = KP_NEW(&scratch, struct wanted, cycles->all.count);
    for (size_t i = 0; i < loops->all.count; i++) {
        uint32_t own = builder->drafts[i].cycle, opaque = cycles->all.items[own].opaque;
        wanted[own].is = cycles->all.items[own].hides;
        if (wanted[own].is || opaque == KP_NONE ||
            (opaque == own && loops->all.items[i].parent != KP_NONE))
            continue;
        const struct kp_place *place = &loops->places.all.items[cycles->all.items[opaque].first];
        wanted[opaque].is = place->in_framework || !place->parent || builder->drafts[i].helps;
    }
    for (uint32_t i = 0; i < flow->beats.count; i++)
        for (uint32_t at = cycles->of_place[loops->places.leaf_of_spot[flow->beats.items[i].spot]];
             at != KP_NONE; at = cycles->all.items[at].parent)
            if (wanted[at].is)
                KP_PUSH_IN(&scratch, wanted[at].beats, i);
    for (uint32_t i = 0; i < cycles->all.count; i++) {
        uint32_t marker = kp_find_marker(flow, &cycles->all.items[i], wanted[i].beats.items,
                                         wanted[i].beats.count);
        if (marker == KP_NONE)
            continue;
        struct kp_loop *loop = &loops->all.items[builder->of_cycle[i]];
        struct kp_cycle *cycle = &cycles->all.items[i];
        if (cycle->hides && flow->beats.items[marker].calls * FEWEST_LAYERS > loop->steps)
            continue;
        cycle->named_by = cycle->hides ? i : cycle->named_by;
        loop->marker = marker;
        loop->unmarked = count_uncached(loops, marker);
        loop->steps = flow->beats.items[marker].calls + loop->unmarked;
    }
}

/* The source's own, or a solver's inside a library. */
static bool stands_alone(const struct builder *builder, uint32_t index)
{
    const struct kp_loop *loop = &builder->loops->all.items[index];
    const struct draft *draft = &builder->drafts[index];
    const struct kp_cycle *all = builder->cycles.all.items,
                          *cycle = &all[all[draft->cycle].named_by];
    const struct kp_place *places = builder->loops->places.all.items,
                          *place = &places[cycle->first];
    if (loop->parent == KP_NONE || loop->per_thread || cycle->statement)
        return true;
    if (draft->waits >= loop->steps && draft->waits < loop->calls && loop->launches &&
        loop->steps >= KP_FEWEST_STEPS * loop->runs)
        return true;
    while (place->parent && place->owner < KP_OWNER_PACKAGE && !place->in_framework)
        place = &places[place->parent];
    return place->owner >= KP_OWNER_PACKAGE && place->kind == KP_PLACE_CALL &&
           (!place->statement || (!kp_is_interpreted(place) &&
                                  place->statement->construct.line == place->position.line &&
                                  kp_enclosing(place->statement, KP_CONSTRUCT_LOOP)));
}

/* A helper thread's work counts for the loops that it was done for. */
static bool works_for_others(const struct builder *builder, const struct kp_loop *helper)
{
    bool found = false;
    int64_t length = KP_MAX(helper->time.end - helper->time.start, 1);
    for (size_t i = 0; i < builder->loops->all.count; i++) {
        struct kp_loop *loop = &builder->loops->all.items[i];
        int64_t overlap = kp_overlap(loop->time, helper->time);
        if (loop->parent != KP_NONE || builder->drafts[i].helps || !overlap)
            continue;
        double share = fmin(
            fmax((double)overlap / (double)length, (double)loop->steps / (double)helper->steps), 1);
        bool only_feeds = !helper->launches && loop->launches;
        if (overlap * KP_LISTED_DIVISOR < length && loop->steps * 2 < helper->steps && !only_feeds)
            continue;
        loop->weight += helper->weight * share;
        loop->launches |= helper->launches;
        found = true;
    }
    return found;
}

void kp_find_loops(struct kp_loops *loops, const struct kp_flow *flow, struct kp_stacks *stacks,
                   struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    *loops = (struct kp_loops){flow, kp_find_places(flow, stacks, pool)};
    struct builder builder = {loops, {flow, &loops->places, .pool = &scratch}};
    kp_find_cycles(&builder.cycles);
    kp_merge_cycles(&builder.cycles);

    const struct kp_cycle *cycles = builder.cycles.all.items;
    builder.of_cycle = KP_NEW(&scratch, uint32_t, builder.cycles.all.count);
    builder.drafts = KP_NEW(&scratch, struct draft, builder.cycles.all.count);
    loops->of_place = KP_NEW(pool, uint32_t, loops->places.all.count);
    loops->headed_by = KP_NEW(pool, uint32_t, loops->places.all.count);
    loops->of_move = KP_NEW(pool, uint32_t, flow->moves.count);
    list_loops(&builder, pool);
    add_up_calls(&builder);
    add_up_moves(loops);
    find_markers(&builder);
    for (uint32_t i = 0; i < loops->all.count; i++) {
        struct kp_loop *loop = &loops->all.items[i];
        const struct draft *draft = &builder.drafts[i];
        kp_name_loop(loop, stacks, &loops->places, &cycles[cycles[draft->cycle].named_by],
                     draft->leaf);
        loop->likeness.steps = loop->steps;
        int64_t length = loop->time.end - loop->time.start;
        loop->ns = loop->per_thread ? length : KP_MIN(loop->ns, loops->time.end - loop->time.start);
        loop->shown =
            loop->steps > 1 && stands_alone(&builder, i) &&
            !(draft->helps && (loop->parent != KP_NONE || works_for_others(&builder, loop)));
    }
}
