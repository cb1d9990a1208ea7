/* A call tree by the user's files and lines. */
#pragma once

#include "analyzer/explain/tree/tree.h"

struct kp_line_cost {
    struct kp_position position;
    /* Where it is the innermost of the user's lines, so that nothing counts twice. */
    struct kp_weight weight;
    kp_spendings spendings; /* of that time; largest first */
    int64_t total_ns;       /* with the user's lines that it calls */
};

struct kp_listing {
    const char *file;
    int64_t ns;                          /* the sum over its lines */
    KP_ARRAY(struct kp_line_cost) lines; /* that are in the tree, in the file's order */
};

typedef KP_ARRAY(struct kp_listing) kp_listings;

/* Most time first. */
kp_listings kp_list_files(const struct kp_tree *tree, struct kp_pool *pool);
