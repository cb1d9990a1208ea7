/* The order in which one function's places run. Lines come close to it. But a statement of several
 * lines runs them in any order, and code with no lines has only the order of first appearance. So a
 * move to an earlier place is taken as going back only if it closes a cycle. */
#include "analyzer/explain/loops/nest/cycles.h"

enum {
    MOST_TESTED_EDGES = 1024 /* each test may visit them all; more are chance, and not a source's */
};

struct child {
    uint32_t place, line;
    uint64_t offset;
};

struct ordering {
    uint32_t *children, *ranks;
    struct kp_edge *edges;
    size_t count, edge_count;
    bool *settled; /* by edge: it is known to go forward */
};

static int compare_children(const void *left, const void *right)
{
    const struct child *a = left, *b = right;
    return a->line != b->line ? KP_ORDER(a->line, b->line) : KP_ORDER(a->offset, b->offset);
}

static void sort_by_line(const struct ordering *ordering, const struct kp_place *places)
{
    KP_SCRATCH(scratch);
    struct child *sorted = KP_NEW(&scratch, struct child, ordering->count);
    bool has_lines = true;
    for (size_t i = 0; i < ordering->count; i++) {
        const struct kp_place *place = &places[ordering->children[i]];
        sorted[i] = (struct child){ordering->children[i], place->position.line, place->offset};
        has_lines &= place->kind == KP_PLACE_CALL && place->position.line &&
                     place->position.file == places[ordering->children[0]].position.file;
    }
    if (has_lines)
        kp_sort(sorted, ordering->count, sizeof *sorted, compare_children);
    for (uint32_t i = 0; i < ordering->count; i++)
        ordering->ranks[ordering->children[i] = sorted[i].place] = i;
}

/* Puts the edge's target, and all that must follow it, after its source. Returns false if the
 * source is among those. */
static bool turn_forward(const struct ordering *ordering, const struct kp_edge *edge)
{
    KP_SCRATCH(scratch);
    uint32_t *ranks = ordering->ranks, low = ranks[edge->to], high = ranks[edge->from];
    if (low > high)
        return true;
    bool *follows = KP_NEW(&scratch, bool, high - low + 1);
    follows[0] = true;
    for (bool grew = true; grew && !follows[high - low];) {
        grew = false;
        for (size_t i = 0; i < ordering->edge_count; i++) {
            uint32_t from = ranks[ordering->edges[i].from], to = ranks[ordering->edges[i].to];
            if (ordering->settled[i] && from >= low && to <= high && follows[from - low] &&
                !follows[to - low])
                grew = follows[to - low] = true;
        }
    }
    if (follows[high - low])
        return false;
    uint32_t *before = KP_NEW(&scratch, uint32_t, high - low + 1), next = low;
    memcpy(before, ordering->children + low, (high - low + 1) * sizeof *before);
    for (int later = 0; later < 2; later++)
        for (uint32_t i = 0; i <= high - low; i++)
            if (follows[i] == later) {
                ordering->children[next] = before[i];
                ranks[before[i]] = next++;
            }
    return true;
}

/* One call instruction calls one function, so it ran again. But a framework may run its compiler
 * first. */
static bool calls_again(const struct kp_place *places, const struct kp_edge *edge)
{
    const struct kp_place *from = &places[edge->from], *to = &places[edge->to];
    return places[from->parent].kind == KP_PLACE_CALL && places[from->parent].offset &&
           kp_is_interpreted(from) && kp_is_interpreted(to) &&
           (edge->count > 1 || !from->in_framework);
}

/* The source shows that it goes to another arm of one choice, or up to an earlier statement. */
static bool returns_in_source(const struct kp_place *places, const struct kp_edge *edge)
{
    const struct kp_place *from = &places[edge->from], *to = &places[edge->to];
    if (!from->statement || from->position.file != to->position.file)
        return false;
    if (to->position.line > from->position.line)
        return kp_excludes(from->statement, from->position.line, to->position.line);
    return to->offset ? to->offset < from->offset : to->statement != from->statement;
}

/* How sure it is that an edge goes forward, before any cycle is looked for. */
enum guess {
    UNLIKELY,
    LIKELY,
    SURE
};

/* A compiler may give a body's last call an earlier line. It gives itself away by being reached
 * from places seen before it more often than it goes back to them: the last time, the loop ends. */
static const bool *find_late_calls(const struct ordering *ordering, struct kp_pool *pool)
{
    uint64_t *reached = KP_NEW(pool, uint64_t, ordering->count),
             *left = KP_NEW(pool, uint64_t, ordering->count);
    const uint32_t *ranks = ordering->ranks;
    for (const struct kp_edge *edge = ordering->edges;
         edge < ordering->edges + ordering->edge_count; edge++)
        if (edge->to > edge->from && ranks[edge->to] < ranks[edge->from])
            reached[ranks[edge->to]] += edge->count;
        else if (edge->to < edge->from)
            left[ranks[edge->from]] += edge->count;
    bool *late = KP_NEW(pool, bool, ordering->count);
    for (size_t i = 0; i < ordering->count; i++)
        late[i] = reached[i] > left[i] && reached[i] <= 2 * left[i];
    return late;
}

static enum guess guess_at(const struct kp_cycles *cycles, const struct kp_edge *edge,
                           const bool *late)
{
    const struct kp_place *from = &cycles->places->all.items[edge->from],
                          *to = &cycles->places->all.items[edge->to];
    bool goes_down = cycles->ranks[edge->to] > cycles->ranks[edge->from];
    if (to->kind == KP_PLACE_CALL && to->offset)
        return to->offset <= from->offset ? UNLIKELY : goes_down ? SURE : LIKELY;
    if (goes_down)
        return late[cycles->ranks[edge->from]] && edge->to < edge->from ? UNLIKELY : SURE;
    return late[cycles->ranks[edge->to]] ? LIKELY : UNLIKELY;
}

void kp_order_children(struct kp_cycles *cycles, uint32_t *children, size_t count,
                       struct kp_edge *edges, size_t edge_count)
{
    KP_SCRATCH(scratch);
    const struct kp_place *places = cycles->places->all.items;
    struct ordering ordering = {children, cycles->ranks, edges,
                                count,    edge_count,    KP_NEW(&scratch, bool, edge_count)};
    sort_by_line(&ordering, places);
    if (!edge_count)
        return;
    const bool *late = find_late_calls(&ordering, &scratch);
    uint8_t *guesses = KP_NEW(&scratch, uint8_t, edge_count);
    bool tested = edge_count <= MOST_TESTED_EDGES;
    for (size_t i = 0; i < edge_count; i++) {
        struct kp_edge *edge = &edges[i];
        guesses[i] = (uint8_t)(tested ? guess_at(cycles, edge, late) : SURE);
        edge->returns = calls_again(places, edge) || returns_in_source(places, edge) ||
                        (!tested && cycles->ranks[edge->to] < cycles->ranks[edge->from]);
        ordering.settled[i] = !edge->returns && guesses[i] == SURE;
    }
    for (int guess = LIKELY; guess >= UNLIKELY; guess--)
        for (size_t i = 0; i < edge_count; i++)
            if (guesses[i] == guess && !edges[i].returns) {
                ordering.settled[i] = turn_forward(&ordering, &edges[i]);
                edges[i].returns = !ordering.settled[i];
            }
}
