/* The ledger's critical path, laid out on the recorded times. */
#pragma once

#include "analyzer/explain/analysis.h"

struct kp_path_piece {
    int64_t start, end;
    uint32_t call, operation; /* what the time was spent in or before; one is KP_NONE */
    enum kp_account account;
};

typedef KP_ARRAY(struct kp_path_piece) kp_path_pieces;

/* In order, without overlap, and inside the window's steps. */
kp_path_pieces kp_lay_out_path(const struct kp_analysis *analysis, struct kp_pool *pool);
