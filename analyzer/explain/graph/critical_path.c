#include "analyzer/explain/graph/critical_path.h"

/* The start of a wait, until the piece before it is known. */
#define AFTER_PREVIOUS INT64_MIN

static void add_call(kp_path_pieces *pieces, const struct kp_analysis *analysis, uint32_t index)
{
    const struct kp_ledger *ledger = &analysis->explanation.ledger;
    const struct kp_call *call = &analysis->timeline->calls.items[index];
    const struct kp_critical *critical = &ledger->critical_calls[index];
    if (critical->before)
        KP_PUSH(*pieces, (struct kp_path_piece){AFTER_PREVIOUS, call->start, index, KP_NONE,
                                                KP_ACCOUNT_PROGRAM});
    if (!critical->itself)
        return;
    /* Where the path leaves a call for its operation, it comes back only if the call waits. */
    struct kp_path_piece piece = {call->start, call->end, index, KP_NONE, critical->account};
    if (call->operation != KP_NONE && ledger->critical_operations[call->operation].itself) {
        piece.end = KP_MIN(piece.end, analysis->timeline->operations.items[call->operation].start);
        if (kp_blocks(call)) {
            KP_PUSH(*pieces, piece);
            piece.end = call->end;
        }
    }
    KP_PUSH(*pieces, piece);
}

static void add_operation(kp_path_pieces *pieces, const struct kp_analysis *analysis,
                          uint32_t index)
{
    const struct kp_operation *operation = &analysis->timeline->operations.items[index];
    const struct kp_critical *critical = &analysis->explanation.ledger.critical_operations[index];
    enum kp_account waiting = critical->held                           ? KP_ACCOUNT_UNATTRIBUTED
                              : critical->account == KP_ACCOUNT_SCALAR ? KP_ACCOUNT_SCALAR
                                                                       : KP_ACCOUNT_LATENCY;
    if (critical->before)
        KP_PUSH(*pieces,
                (struct kp_path_piece){AFTER_PREVIOUS, operation->start, KP_NONE, index, waiting});
    if (critical->itself)
        KP_PUSH(*pieces, (struct kp_path_piece){operation->start, operation->end, KP_NONE, index,
                                                critical->account});
}

static int compare_pieces(const void *left, const void *right)
{
    const struct kp_path_piece *a = left, *b = right;
    return a->end != b->end ? KP_ORDER(a->end, b->end) : KP_ORDER(b->start, a->start);
}

kp_path_pieces kp_lay_out_path(const struct kp_analysis *analysis, struct kp_pool *pool)
{
    const kp_steps *steps = &analysis->explanation.window.steps;
    kp_path_pieces pieces = {0}, path = {0};
    if (!steps->count)
        return path;
    for (uint32_t i = 0; i < analysis->timeline->calls.count; i++)
        add_call(&pieces, analysis, i);
    for (uint32_t i = 0; i < analysis->timeline->operations.count; i++)
        add_operation(&pieces, analysis, i);
    KP_SORT(pieces, compare_pieces);

    size_t next = 0;
    int64_t reached = 0;
    KP_EACH (step, *steps)
        for (reached = KP_MAX(reached, step->start); next < pieces.count; next++) {
            struct kp_path_piece piece = pieces.items[next];
            piece.start = KP_MAX(piece.start, reached);
            piece.end = KP_MIN(piece.end, step->finish);
            if (piece.start < piece.end)
                reached = KP_PUSH_IN(pool, path, piece)->end;
            if (pieces.items[next].end > step->finish)
                break;
        }
    free(pieces.items);
    return path;
}
