#include "analyzer/explain/tree/tree.h"

#include "analyzer/explain/host/lines.h"
#include "analyzer/explain/tree/labels.h"
#include "analyzer/frameworks/framework.h"

#include <string.h>

struct grower {
    struct kp_tree tree;
    const struct kp_sites *sites;
    struct kp_stacks *stacks;
    struct kp_map children, by_stack;
    struct kp_pool *pool;
};

/* A node that is new has no name yet. */
static struct kp_node *child_of(struct grower *grower, uint32_t parent, enum kp_node_kind kind,
                                uint64_t key)
{
    uint32_t index = kp_map_number(&grower->children, kp_mix((uint64_t)parent << 32 | kind, key));
    if (index == grower->tree.nodes.count)
        KP_PUSH_IN(grower->pool, grower->tree.nodes, (struct kp_node){kind, .parent = parent});
    return &grower->tree.nodes.items[index];
}

static uint32_t add_frame(struct grower *grower, uint32_t parent,
                          const struct kp_stack_frame *frame, bool own)
{
    struct kp_position position = frame->position;
    position.line = own ? position.line : 0;
    struct kp_node *node =
        child_of(grower, parent, own ? KP_NODE_OWN : KP_NODE_LIBRARY,
                 kp_mix(kp_mix((uintptr_t)position.file, (uintptr_t)position.function),
                        kp_mix((uintptr_t)frame->module, position.line)));
    if (!node->name) {
        node->name = kp_place_of(&position)
                         ? kp_describe_site(grower->pool, &(struct kp_site){position})
                         : kp_describe_frame(grower->pool, frame);
        node->position = position;
        node->package = frame->package;
    }
    return (uint32_t)(node - grower->tree.nodes.items);
}

/* Nothing beneath the site's line is the user's, so that a line costs what its site does. */
static uint32_t add_stack(struct grower *grower, uint32_t stack, uint32_t site_index)
{
    uint64_t key = (uint64_t)stack << 32 | site_index;
    uint32_t node = kp_map_get(&grower->by_stack, key);
    if (node)
        return node;
    KP_SCRATCH(scratch);
    const struct kp_site *site = &grower->sites->all.items[site_index];
    uint32_t line = kp_frame_at_site(grower->stacks, stack, site);
    uint32_t depth = grower->stacks->frames.items[line].depth;
    kp_frame_list frames = kp_frames_beneath(grower->stacks, stack, 0, &scratch);
    KP_EACH (frame, frames)
        node = add_frame(grower, node, *frame,
                         (*frame)->depth == depth ||
                             ((*frame)->depth < depth && (*frame)->owner == KP_OWNER_USER &&
                              (*frame)->position.line));
    if (!stack) {
        struct kp_stack_frame frame = {site->position, site->module};
        if (!site_index)
            frame.position.function = "unknown line";
        node = add_frame(grower, 0, &frame, site->position.file);
    }
    kp_map_put(&grower->by_stack, key, node);
    return node;
}

static const char *name_cost(const struct kp_path_row *row)
{
    if (row->account != KP_ACCOUNT_PROGRAM)
        return kp_account_descriptions[row->account].name;
    return row->state == KP_RUNNING ? "running"
                                    : kp_part_name(&(struct kp_program_part){row->state});
}

static void add_row(struct grower *grower, const struct kp_path_row *row)
{
    const char *cost = name_cost(row);
    struct kp_node *node = child_of(grower, add_stack(grower, row->stack, row->site), KP_NODE_COST,
                                    kp_mix((uintptr_t)cost, (uintptr_t)row->name));
    if (!node->name)
        node->name = row->name ? kp_format(grower->pool, "%s: %s", cost,
                                           kp_short_kernel_name(grower->pool, row->name))
                               : cost;
    node->cost = cost;
    node->account = row->account;
    node->weight.ns += row->ns;
}

static void add_call(struct grower *grower, const struct kp_analysis *analysis, uint32_t index)
{
    const struct kp_call *call = &analysis->timeline->calls.items[index];
    struct kp_weight weight = {.launches =
                                   call->category == KP_LAUNCH || call->category == KP_GRAPH_LAUNCH,
                               .reads = analysis->roles[index] == KP_ROLE_READ};
    if (!kp_took_effect(call) || !(weight.launches || weight.reads))
        return;
    uint32_t stack =
        kp_whole_stack(grower->stacks, kp_raw_stacks_of(analysis->timeline, grower->sites, index));
    uint32_t node = add_stack(grower, stack, grower->sites->of_call[index]);
    kp_add_weight(&grower->tree.nodes.items[node].weight, weight);
}

static int smallest_first(const void *left, const void *right)
{
    const struct kp_node *a = *(struct kp_node *const *)left, *b = *(struct kp_node *const *)right;
    return a->weight.ns != b->weight.ns ? KP_ORDER(a->weight.ns, b->weight.ns) : KP_ORDER(b, a);
}

static void sum_and_link(struct kp_tree *tree)
{
    KP_SCRATCH(scratch);
    struct kp_node *nodes = tree->nodes.items;
    size_t count = tree->nodes.count - 1;
    struct kp_node **order = KP_NEW(&scratch, struct kp_node *, count);
    for (size_t i = count; i; i--) {
        kp_add_weight(&nodes[nodes[i].parent].weight, nodes[i].weight);
        order[count - i] = &nodes[i];
    }
    kp_sort(order, count, sizeof(struct kp_node *), smallest_first);
    for (size_t i = 0; i < count; i++) {
        order[i]->next_sibling = nodes[order[i]->parent].first_child;
        nodes[order[i]->parent].first_child = (uint32_t)(order[i] - nodes);
    }
}

struct kp_tree kp_grow_tree(const struct kp_analysis *analysis, struct kp_pool *pool)
{
    const struct kp_window *window = &analysis->explanation.window;
    /* Whole stacks are made on demand, and adding one changes no other. */
    struct grower grower = {{.steps = kp_steps_counted(window)},
                            &analysis->sites,
                            (struct kp_stacks *)&analysis->stacks,
                            .pool = pool};
    KP_PUSH_IN(pool, grower.tree.nodes,
               (struct kp_node){KP_NODE_ROOT, window->loop_steps ? "a step" : "all"});
    KP_EACH (row, analysis->explanation.program.rows)
        add_row(&grower, row);
    KP_EACH_CALL (index, window)
        add_call(&grower, analysis, index);
    sum_and_link(&grower.tree);
    kp_map_deinit(&grower.children);
    kp_map_deinit(&grower.by_stack);
    return grower.tree;
}

void kp_spend(kp_spendings *spendings, const struct kp_node *node, struct kp_pool *pool)
{
    KP_EACH (spending, *spendings)
        if (spending->cost == node->cost) {
            spending->ns += node->weight.ns;
            return;
        }
    KP_PUSH_IN(pool, *spendings, (struct kp_spending){node->cost, node->weight.ns});
}

static int largest_first(const void *left, const void *right)
{
    const struct kp_spending *a = left, *b = right;
    return KP_ORDER(b->ns, a->ns);
}

void kp_sort_spendings(kp_spendings *spendings)
{
    KP_SORT(*spendings, largest_first);
}
