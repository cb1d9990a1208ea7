/* A call tree as rows to read from the top down. */
#pragma once

#include "analyzer/explain/tree/tree.h"

struct kp_branch {
    /* The ends of a chain in which each node has nothing of note but the next. Both are NULL for
     * the small siblings, which are folded into one row. */
    const struct kp_node *first, *last;
    uint32_t count; /* of the nodes in the chain, or of those siblings */
    uint32_t depth;
    struct kp_weight weight;
    kp_spendings spendings; /* of the time that no row beneath it shows; largest first */
};

typedef KP_ARRAY(struct kp_branch) kp_outline;

/* The root comes first. A node is small if it has under `least` of the time, and few of the
 * launches and reads. With 0 nothing is folded or
 * joined. */
kp_outline kp_outline_tree(const struct kp_tree *tree, double least, struct kp_pool *pool);
