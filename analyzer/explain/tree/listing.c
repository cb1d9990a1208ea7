#include "analyzer/explain/tree/listing.h"

typedef KP_ARRAY(struct kp_line_cost) line_costs;

/* Whether a line is among its own callers, whose total then has its time already. */
static bool recurs(const struct kp_tree *tree, const uint32_t *line_of, size_t index)
{
    for (uint32_t above = tree->nodes.items[index].parent; above;
         above = tree->nodes.items[above].parent)
        if (line_of[above] == line_of[index])
            return true;
    return false;
}

static line_costs sum_lines(const struct kp_tree *tree, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(numbers);
    line_costs lines = {0};
    /* For each node, the innermost of the user's lines at or above it, plus one. */
    uint32_t *line_of = KP_NEW(&scratch, uint32_t, tree->nodes.count);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct kp_node *node = &tree->nodes.items[i];
        uint32_t above = line_of[i] = line_of[node->parent];
        if (node->kind == KP_NODE_COST && above)
            kp_spend(&KP_AT(lines, above - 1)->spendings, node, pool);
        if (node->kind != KP_NODE_OWN || !kp_place_of(&node->position))
            continue;
        line_of[i] = kp_map_number(&numbers, kp_place_of(&node->position));
        struct kp_line_cost *line = KP_AT(lines, line_of[i] - 1);
        line->position = node->position;
        line->total_ns += recurs(tree, line_of, i) ? 0 : node->weight.ns;
        kp_add_weight(&line->weight, node->weight);
        if (above)
            kp_add_weight(
                &lines.items[above - 1].weight,
                (struct kp_weight){-node->weight.ns, -node->weight.launches, -node->weight.reads});
    }
    return lines;
}

static int by_line(const void *left, const void *right)
{
    const struct kp_line_cost *a = left, *b = right;
    return KP_ORDER(a->position.line, b->position.line);
}

static int by_time(const void *left, const void *right)
{
    const struct kp_listing *a = left, *b = right;
    return KP_ORDER(b->ns, a->ns);
}

kp_listings kp_list_files(const struct kp_tree *tree, struct kp_pool *pool)
{
    KP_SCRATCH_MAP(numbers);
    kp_listings listings = {0};
    line_costs lines = sum_lines(tree, pool);
    KP_SORT(lines, by_line);
    KP_EACH (line, lines) {
        struct kp_listing *listing =
            KP_AT_IN(pool, listings, kp_map_number(&numbers, (uintptr_t)line->position.file) - 1);
        kp_sort_spendings(&line->spendings);
        listing->file = line->position.file;
        listing->ns += line->weight.ns;
        KP_PUSH_IN(pool, listing->lines, *line);
    }
    free(lines.items);
    KP_SORT(listings, by_time);
    return listings;
}
