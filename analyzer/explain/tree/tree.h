/* The call tree of the window: its critical path without the probe, by the stacks that caused it.
 *
 * The user's frames are told apart by line, and a library's by function. Time lies only in the
 * leaves, which say what it went on: an account or, within `program`, the thread's state. A
 * kernel's time is beneath the stack that launched it. Launches and reads count whether or not they
 * are on the critical path. A node's figures include those beneath it, and are for the whole
 * window.
 */
#pragma once

#include "analyzer/explain/analysis.h"

enum kp_node_kind {
    KP_NODE_ROOT,
    KP_NODE_OWN,
    KP_NODE_LIBRARY,
    KP_NODE_COST,
};

struct kp_weight {
    int64_t ns;
    uint64_t launches, reads; /* launches of graphs too, and scalar reads */
};

struct kp_node {
    enum kp_node_kind kind;
    const char *name;            /* "sim.py:12 in step", "norm (a.py, linalg)", "kernel: axpy" */
    struct kp_position position; /* a library's has no line */
    const char *package;
    const char *cost; /* "kernel", "blocked": a leaf's name, less the kernel's or the call's */
    enum kp_account account; /* of a leaf */
    struct kp_weight weight;
    uint32_t parent, first_child, next_sibling; /* 0 for none, since the root is no child */
};

/* The root is node 0. Each node comes after its parent, and siblings come largest first. */
struct kp_tree {
    KP_ARRAY(struct kp_node) nodes;
    size_t steps; /* what a figure is divided by to be per step */
};

/* With no window there is only a root. The tree lasts as long as the pool and the analysis. */
struct kp_tree kp_grow_tree(const struct kp_analysis *analysis, struct kp_pool *pool);

#define KP_EACH_CHILD(child, tree, node)                                            \
    for (const struct kp_node *(child) = (tree)->nodes.items + (node)->first_child; \
         (child) != (tree)->nodes.items; (child) = (tree)->nodes.items + (child)->next_sibling)

static inline void kp_add_weight(struct kp_weight *sum, struct kp_weight weight)
{
    sum->ns += weight.ns;
    sum->launches += weight.launches;
    sum->reads += weight.reads;
}

/* A key for a line of source; 0 if the position has none. */
static inline uint64_t kp_place_of(const struct kp_position *position)
{
    return position->file && position->line ? kp_mix_text(position->line, position->file) | 1 : 0;
}

/* Time by what it went on. Zeroed, it is empty. */
typedef KP_ARRAY(struct kp_spending) kp_spendings;

struct kp_spending {
    const char *cost;
    int64_t ns;
};

void kp_spend(kp_spendings *spendings, const struct kp_node *node, struct kp_pool *pool);
void kp_sort_spendings(kp_spendings *spendings);
