#include "analyzer/explain/tree/outline.h"

/* A node with this share of the launches or of the reads is shown however little time it has. */
static const double notable_count = 0.05;

struct outliner {
    const struct kp_tree *tree;
    double least;
    kp_outline outline;
    uint32_t *row_of; /* for each node that begins or continues a row, that row plus one */
    bool *tells; /* for each node, whether it or one beneath it has more than a module's name */
    struct kp_pool *pool;
};

static bool is_many(uint64_t count, uint64_t of)
{
    return count && (double)count >= notable_count * (double)of;
}

static bool is_notable(const struct outliner *outliner, struct kp_weight weight)
{
    const struct kp_weight *all = &outliner->tree->nodes.items[0].weight;
    return (double)weight.ns >= outliner->least * (double)all->ns ||
           is_many(weight.launches, all->launches) || is_many(weight.reads, all->reads);
}

/* Frames with no name, and nothing named beneath them, count as their caller's own time. */
static bool is_apart(const struct outliner *outliner, const struct kp_node *node)
{
    return node->kind != KP_NODE_COST && (!outliner->least || !node->parent ||
                                          outliner->tells[node - outliner->tree->nodes.items]);
}

/* A chain is all the user's or all libraries', so that the line which calls a library stands out.
 * It ends before it would differ much from its first node, whose figures it shows. */
static const struct kp_node *next_in_chain(const struct outliner *outliner,
                                           const struct kp_branch *branch)
{
    const struct kp_weight *all = &branch->weight;
    KP_EACH_CHILD (child, outliner->tree, branch->last) {
        const struct kp_weight *own = &child->weight;
        if (child->kind == branch->last->kind && own->launches == all->launches &&
            own->reads == all->reads && is_apart(outliner, child) && is_notable(outliner, *own) &&
            !is_notable(outliner, (struct kp_weight){all->ns - own->ns}))
            return child;
    }
    return NULL;
}

static void add_row(struct outliner *outliner, struct kp_branch branch)
{
    for (const struct kp_node *node = branch.first; node; node = next_in_chain(outliner, &branch)) {
        branch.last = node;
        branch.count++;
        outliner->row_of[node - outliner->tree->nodes.items] =
            (uint32_t)outliner->outline.count + 1;
    }
    KP_PUSH_IN(outliner->pool, outliner->outline, branch);
}

/* The rows just beneath one, in order. Small nodes get their row only beside a larger one: alone it
 * would repeat the row above. */
static kp_outline list_beneath(const struct outliner *outliner, const struct kp_branch *branch)
{
    kp_outline rows = {0};
    struct kp_branch rest = {.depth = branch->depth + 1};
    KP_EACH_CHILD (child, outliner->tree, branch->last) {
        if (!is_apart(outliner, child))
            continue;
        if (is_notable(outliner, child->weight)) {
            KP_PUSH(rows, (struct kp_branch){child, .depth = rest.depth, .weight = child->weight});
        } else {
            rest.count++;
            kp_add_weight(&rest.weight, child->weight);
        }
    }
    if (rows.count && rest.count && is_notable(outliner, rest.weight))
        KP_PUSH(rows, rest);
    return rows;
}

/* Each cost goes to the nearest row above it. */
static void add_spendings(struct outliner *outliner, const uint32_t *rest_of)
{
    const struct kp_node *nodes = outliner->tree->nodes.items;
    for (size_t i = 1; i < outliner->tree->nodes.count; i++) {
        uint32_t *row = &outliner->row_of[i], parent = nodes[i].parent;
        if (!*row)
            *row = is_apart(outliner, &nodes[i]) && rest_of[parent] ? rest_of[parent]
                                                                    : outliner->row_of[parent];
        if (nodes[i].kind == KP_NODE_COST)
            kp_spend(&outliner->outline.items[*row - 1].spendings, &nodes[i], outliner->pool);
    }
    KP_EACH (branch, outliner->outline)
        kp_sort_spendings(&branch->spendings);
}

kp_outline kp_outline_tree(const struct kp_tree *tree, double least, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    const struct kp_node *root = tree->nodes.items;
    struct outliner outliner = {tree,
                                least,
                                {0},
                                KP_NEW(&scratch, uint32_t, tree->nodes.count),
                                KP_NEW(&scratch, bool, tree->nodes.count),
                                pool};
    for (size_t i = tree->nodes.count; i--;) {
        outliner.tells[i] |= root[i].position.function || root[i].position.file;
        outliner.tells[root[i].parent] |= outliner.tells[i];
    }
    uint32_t *rest_of = KP_NEW(&scratch, uint32_t, tree->nodes.count);
    kp_outline waiting = {0};
    KP_PUSH_IN(&scratch, waiting, (struct kp_branch){root, .weight = root->weight});
    while (waiting.count) {
        struct kp_branch branch = waiting.items[--waiting.count];
        if (!branch.first) {
            rest_of[branch.last - root] = (uint32_t)outliner.outline.count + 1;
            branch.last = NULL;
            add_row(&outliner, branch);
            continue;
        }
        add_row(&outliner, branch);
        const struct kp_branch *added = &outliner.outline.items[outliner.outline.count - 1];
        kp_outline beneath = list_beneath(&outliner, added);
        while (beneath.count) {
            beneath.items[--beneath.count].last = added->last; /* until it is added: its parent */
            KP_PUSH_IN(&scratch, waiting, beneath.items[beneath.count]);
        }
        free(beneath.items);
    }
    add_spendings(&outliner, rest_of);
    return outliner.outline;
}
