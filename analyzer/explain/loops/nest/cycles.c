#include "analyzer/explain/loops/nest/cycles.h"

enum {
    /* Threads are a loop's iterations if no more than this share of them is alive at a time. */
    ALIVE_DIVISOR = 4,
    MOST_SPANS = 1024, /* under one place; more are chance, and count as one */
};

/* A run of one place's children that comes round. */
struct span {
    uint32_t first, last; /* ranks */
    const struct kp_statement *statement;
    bool per_thread;
    uint32_t number; /* before sorting */
};

/* One place with its children, and the moves among those. */
struct fork {
    struct kp_cycles *cycles;
    uint32_t place;
    uint32_t *children;
    struct kp_edge *edges;
    size_t count, edge_count;
    KP_ARRAY(struct span) spans;
    struct kp_map span_numbers;
};

static const struct kp_place *place_at(const struct kp_cycles *cycles, uint32_t place)
{
    return &cycles->places->all.items[place];
}

/* A lambda has no loop, whatever its line lies in. */
static const struct kp_statement *loop_around(const struct kp_place *place)
{
    return kp_is_lambda(place) ? NULL : kp_enclosing(place->statement, KP_CONSTRUCT_LOOP);
}

static uint32_t add_span(struct fork *fork, struct span span)
{
    uint64_t key = span.statement ? (uintptr_t)span.statement
                                  : kp_mix((uint64_t)span.first << 32 | span.last, span.per_thread);
    span.number = kp_map_number(&fork->span_numbers, key) - 1;
    if (span.number == fork->spans.count)
        KP_PUSH(fork->spans, span);
    struct span *known = &fork->spans.items[span.number];
    known->first = KP_MIN(known->first, span.first);
    known->last = KP_MAX(known->last, span.last);
    return span.number;
}

static uint32_t span_of_edge(struct fork *fork, const struct kp_edge *edge)
{
    const struct kp_place *from = place_at(fork->cycles, edge->from),
                          *to = place_at(fork->cycles, edge->to);
    const uint32_t *ranks = fork->cycles->ranks;
    struct span span = {KP_MIN(ranks[edge->from], ranks[edge->to]),
                        KP_MAX(ranks[edge->from], ranks[edge->to]),
                        from->position.file == to->position.file ? loop_around(from) : NULL};
    while (span.statement && !kp_holds_line(span.statement, to->position.line))
        span.statement = kp_enclosing(span.statement->outer, KP_CONSTRUCT_LOOP);
    /* Where the source has no loop, the function was called again. */
    if (!span.statement && (fork->spans.count >= MOST_SPANS || from->statement ||
                            (kp_is_interpreted(from) && from->kind == KP_PLACE_FUNCTION)))
        span = (struct span){0, (uint32_t)fork->count - 1};
    return add_span(fork, span);
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->first != b->first)
        return KP_ORDER(a->first, b->first);
    if (a->last != b->last)
        return KP_ORDER(b->last, a->last);
    return a->per_thread != b->per_thread
               ? KP_ORDER(b->per_thread, a->per_thread)
               : KP_ORDER((uintptr_t)a->statement, (uintptr_t)b->statement);
}

/* Leaves them in order, outer ones first. One that is left from the middle of another holds it. */
static void nest_spans(struct fork *fork)
{
    KP_SCRATCH(scratch);
    uint32_t *farthest = KP_NEW(&scratch, uint32_t, fork->count);
    KP_SORT(fork->spans, compare_spans);
    for (size_t i = fork->spans.count; i--;) {
        struct span *span = &fork->spans.items[i];
        for (uint32_t at = span->first + 1; at <= span->last; at = KP_MAX(at, farthest[at]) + 1)
            span->last = KP_MAX(span->last, farthest[at]);
        farthest[span->first] = KP_MAX(farthest[span->first], span->last);
    }
    KP_SORT(fork->spans, compare_spans);
}

static uint32_t add_cycle(struct kp_cycles *cycles, struct kp_cycle cycle)
{
    uint32_t index = (uint32_t)cycles->all.count;
    const struct kp_place *first = place_at(cycles, cycle.first);
    bool has_lines =
        first->kind != KP_PLACE_LEAF && (kp_is_interpreted(first) || kp_is_users(first));
    cycle.named_by = index;
    cycle.opaque = has_lines || cycle.per_thread ? KP_NONE : index;
    KP_PUSH_IN(cycles->pool, cycles->all, cycle);
    return index;
}

static bool is_in_header(const struct kp_place *place, const struct kp_statement *loop)
{
    return loop && place->position.line < loop->construct.body;
}

static uint32_t make_cycle(const struct fork *fork, const struct span *span)
{
    struct kp_cycles *cycles = fork->cycles;
    uint32_t first = fork->children[span->first];
    uint32_t index = add_cycle(cycles, (struct kp_cycle){cycles->of_place[first], first, UINT32_MAX,
                                                         0, span->statement, span->per_thread});
    struct kp_cycle *cycle = &cycles->all.items[index];
    bool in_header = true;
    for (uint32_t rank = span->first; rank <= span->last; rank++) {
        uint32_t child = fork->children[rank];
        const struct kp_place *place = place_at(cycles, child);
        cycles->of_place[child] = index;
        cycle->first_line = KP_MIN(cycle->first_line, place->position.line);
        cycle->last_line = KP_MAX(cycle->last_line, place->position.line);
        in_header &= is_in_header(place, span->statement);
        if (in_header && cycles->headed_by[child] == KP_NONE)
            cycles->headed_by[child] = index;
    }
    /* With nothing but its header seen, that is the iteration. */
    for (uint32_t rank = span->first; in_header && rank <= span->last; rank++)
        if (cycles->headed_by[fork->children[rank]] == index)
            cycles->headed_by[fork->children[rank]] = KP_NONE;
    return index;
}

static void add_cycles(struct fork *fork, bool per_thread)
{
    KP_SCRATCH(scratch);
    struct kp_cycles *cycles = fork->cycles;
    kp_order_children(cycles, fork->children, fork->count, fork->edges, fork->edge_count);
    if (per_thread)
        add_span(fork, (struct span){0, (uint32_t)fork->count - 1, .per_thread = true});
    for (uint32_t rank = 0; rank < fork->count; rank++) {
        uint32_t child = fork->children[rank];
        cycles->of_place[child] = cycles->of_place[fork->place];
        cycles->headed_by[child] = cycles->headed_by[fork->place];
        for (const struct kp_statement *loop = loop_around(place_at(cycles, child)); loop;
             loop = kp_enclosing(loop->outer, KP_CONSTRUCT_LOOP))
            add_span(fork, (struct span){rank, rank, loop});
    }
    for (struct kp_edge *edge = fork->edges; edge < fork->edges + fork->edge_count; edge++)
        edge->cycle = edge->returns ? span_of_edge(fork, edge) : KP_NONE;
    if (!fork->spans.count)
        return;
    nest_spans(fork);
    uint32_t *made = KP_NEW(&scratch, uint32_t, fork->spans.count);
    KP_EACH (span, fork->spans)
        made[span->number] = make_cycle(fork, span);
    for (struct kp_edge *edge = fork->edges; edge < fork->edges + fork->edge_count; edge++)
        edge->cycle = edge->returns ? made[edge->cycle] : KP_NONE;
    free(fork->spans.items);
    kp_map_deinit(&fork->span_numbers);
}

/* For each place, whether it is the function of many threads that follow one another. */
static const bool *find_thread_functions(const struct kp_cycles *cycles, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    const struct kp_flow *flow = cycles->flow;
    const struct kp_places *places = cycles->places;
    struct lives {
        uint64_t count;
        double ns;
        struct kp_stretch time;
    } *lives = KP_NEW(&scratch, struct lives, places->all.count);
    KP_EACH (thread, flow->threads) {
        uint32_t function = 0;
        for (uint32_t at =
                 thread->calls ? places->leaf_of_spot[flow->beats.items[thread->first].spot] : 0;
             at; at = places->all.items[at].parent)
            if (!places->all.items[at].standard && places->all.items[at].kind == KP_PLACE_CALL)
                function = places->all.items[at].parent;
        struct lives *all = &lives[function];
        all->time.start =
            all->count++ ? KP_MIN(all->time.start, thread->time.start) : thread->time.start;
        all->time.end = KP_MAX(all->time.end, thread->time.end);
        all->ns += (double)(thread->time.end - thread->time.start);
    }
    bool *found = KP_NEW(pool, bool, places->all.count);
    for (size_t i = 1; i < places->all.count; i++)
        found[i] = lives[i].count >= KP_FEWEST_STEPS &&
                   lives[i].ns * ALIVE_DIVISOR <=
                       (double)lives[i].count * (double)(lives[i].time.end - lives[i].time.start);
    return found;
}

/* Turns each group's size into where it starts. */
static void start_groups(uint32_t *sizes, size_t count)
{
    uint32_t start = 0;
    for (size_t i = 0; i <= count; i++) {
        uint32_t size = sizes[i];
        sizes[i] = start;
        start += size;
    }
}

struct edges {
    struct kp_edge *all; /* by the place whose children they join */
    uint32_t *ends;      /* by that place */
    uint32_t *of_move;   /* KP_NONE for a leaf that repeats */
};

static struct edges collect_edges(const struct kp_cycles *cycles, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(numbers);
    const struct kp_places *places = cycles->places;
    size_t moves = cycles->flow->moves.count;
    struct kp_edge *found = KP_NEW(&scratch, struct kp_edge, moves);
    struct edges edges = {KP_NEW(pool, struct kp_edge, moves),
                          KP_NEW(pool, uint32_t, places->all.count + 1),
                          KP_NEW(pool, uint32_t, moves)};
    for (size_t i = 0; i < moves; i++) {
        const struct kp_move *move = &cycles->flow->moves.items[i];
        uint32_t from = places->leaf_of_spot[move->from], to = places->leaf_of_spot[move->to];
        kp_find_fork(places, &from, &to);
        edges.of_move[i] = from == to ? KP_NONE : kp_map_number(&numbers, kp_mix(from, to)) - 1;
        if (from == to)
            continue;
        struct kp_edge *edge = &found[edges.of_move[i]];
        edges.ends[places->all.items[from].parent] += !edge->count;
        *edge = (struct kp_edge){from, to, edge->count + move->count};
    }
    start_groups(edges.ends, places->all.count);
    for (size_t i = 0; i < numbers.count; i++) {
        found[i].cycle = edges.ends[places->all.items[found[i].from].parent]++;
        edges.all[found[i].cycle] = found[i];
    }
    for (size_t i = 0; i < moves; i++)
        edges.of_move[i] = edges.of_move[i] == KP_NONE ? KP_NONE : found[edges.of_move[i]].cycle;
    return edges;
}

static uint32_t cycle_of_leaf(struct kp_cycles *cycles, uint32_t leaf)
{
    uint32_t around = cycles->of_place[leaf];
    if (around == KP_NONE || !cycles->all.items[around].repeats)
        cycles->of_place[leaf] =
            add_cycle(cycles, (struct kp_cycle){around, leaf, .repeats = true});
    return cycles->of_place[leaf];
}

uint32_t kp_common_cycle(const struct kp_cycles *cycles, uint32_t one, uint32_t other)
{
    while (one != other && one != KP_NONE && other != KP_NONE)
        if (one > other)
            one = cycles->all.items[one].parent;
        else
            other = cycles->all.items[other].parent;
    return one == other ? one : KP_NONE;
}

static void enter(struct kp_cycles *cycles, uint32_t spot, uint32_t inside, uint64_t count)
{
    for (uint32_t at = cycles->of_place[cycles->places->leaf_of_spot[spot]];
         at != inside && at != KP_NONE; at = cycles->all.items[at].parent)
        cycles->all.items[at].runs += count;
}

static void count_rounds(struct kp_cycles *cycles)
{
    const struct kp_flow *flow = cycles->flow;
    const uint32_t *leaves = cycles->places->leaf_of_spot;
    for (size_t i = 0; i < flow->moves.count; i++) {
        const struct kp_move *move = &flow->moves.items[i];
        uint32_t inside = cycles->of_move[i];
        if (inside != KP_NONE)
            cycles->all.items[inside].returns += move->count;
        else
            inside = kp_common_cycle(cycles, cycles->of_place[leaves[move->from]],
                                     cycles->of_place[leaves[move->to]]);
        enter(cycles, move->to, inside, move->count);
    }
    KP_EACH (thread, flow->threads)
        if (thread->calls)
            enter(cycles, flow->beats.items[thread->first].spot, KP_NONE, 1);
    for (size_t i = 0; i < flow->spots.count; i++) {
        cycles->visits[leaves[i]] += flow->spots.items[i].calls;
        cycles->waits[leaves[i]] |= flow->spots.items[i].waits;
        cycles->reads[leaves[i]] |= flow->spots.items[i].reads;
    }
}

void kp_find_cycles(struct kp_cycles *cycles)
{
    KP_SCRATCH(scratch);
    const struct kp_places *places = cycles->places;
    size_t count = places->all.count, moves = cycles->flow->moves.count;
    cycles->of_place = KP_NEW(cycles->pool, uint32_t, count);
    cycles->headed_by = KP_NEW(cycles->pool, uint32_t, count);
    cycles->ranks = KP_NEW(cycles->pool, uint32_t, count);
    cycles->visits = KP_NEW(cycles->pool, uint64_t, count);
    cycles->waits = KP_NEW(cycles->pool, bool, count);
    cycles->reads = KP_NEW(cycles->pool, bool, count);
    cycles->of_move = KP_NEW(cycles->pool, uint32_t, moves);
    cycles->of_place[0] = cycles->headed_by[0] = KP_NONE;

    uint32_t *ends = KP_NEW(&scratch, uint32_t, count + 1),
             *children = KP_NEW(&scratch, uint32_t, count);
    for (size_t i = 1; i < count; i++)
        ends[places->all.items[i].parent]++;
    start_groups(ends, count);
    for (uint32_t i = 1; i < count; i++)
        children[ends[places->all.items[i].parent]++] = i;
    struct edges edges = collect_edges(cycles, &scratch);
    const bool *per_thread = find_thread_functions(cycles, &scratch);
    for (uint32_t i = 0, child = 0, edge = 0; i < count; child = ends[i], edge = edges.ends[i++])
        if (ends[i] > child)
            add_cycles(&(struct fork){cycles, i, children + child, edges.all + edge,
                                      ends[i] - child, edges.ends[i] - edge},
                       per_thread[i]);
    for (size_t i = 0; i < moves; i++)
        cycles->of_move[i] =
            edges.of_move[i] != KP_NONE
                ? edges.all[edges.of_move[i]].cycle
                : cycle_of_leaf(cycles, places->leaf_of_spot[cycles->flow->moves.items[i].to]);
    count_rounds(cycles);
}
