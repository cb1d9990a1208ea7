#include "analyzer/explain/loops/cutter.h"

enum { /* of a spot */
    INSIDE = 1 << 0,
    HEADS = 1 << 1,
    CLOSES = 1 << 2, /* an iteration may end with it, and it waits */
};

enum { /* of a move */
    STAYS,
    TURNS,
    LEAVES, /* it takes an outer loop round */
};

struct kp_cut_thread {
    uint32_t beat, breaks; /* its latest, which is stale if there has been a break since */
    uint32_t mark;         /* its first call that may belong to another iteration than that beat */
    bool marked, inside, saw_marker, serves;
};

struct kp_cutter kp_new_cutter(const struct kp_loops *loops, uint32_t loop,
                               struct kp_stretch within, const bool *serving, struct kp_pool *pool)
{
    const struct kp_flow *flow = loops->flow;
    struct kp_cutter cutter = {loops,
                               &loops->all.items[loop],
                               within,
                               KP_NEW(pool, uint8_t, flow->spots.count),
                               KP_NEW(pool, uint8_t, flow->moves.count),
                               KP_NEW(pool, struct kp_cut_thread, flow->threads.count),
                               KP_NONE};
    for (uint32_t i = 0; i < flow->spots.count; i++)
        cutter.spots[i] = (kp_loop_holds(loops, loop, kp_loop_of_spot(loops, i)) ? INSIDE : 0) |
                          (loops->headed_by[loops->places.leaf_of_spot[i]] == loop ? HEADS : 0);
    for (size_t i = 0; i < flow->moves.count; i++) {
        uint32_t turned = loops->of_move[i], from = flow->moves.items[i].from;
        if (turned != KP_NONE && turned <= loop)
            cutter.moves[i] = turned == loop ? TURNS : LEAVES;
        if (turned == loop && flow->spots.items[from].waits)
            cutter.spots[from] |= CLOSES;
    }
    for (size_t i = 0; i < flow->threads.count; i++)
        cutter.threads[i] = (struct kp_cut_thread){KP_NONE, .serves = serving && serving[i]};
    return cutter;
}

/* Such a call finishes what the launch or the wait before it began. */
static bool trails(const struct kp_call *call)
{
    return call->category == KP_FREE || call->category == KP_EVENT_ELAPSED || kp_is_poll(call);
}

static unsigned mark(struct kp_cutter *cutter, const struct kp_call *call, uint32_t index)
{
    struct kp_cut_thread *thread = &cutter->threads[call->thread];
    if (trails(call))
        return 0;
    if (!thread->marked)
        thread->mark = index;
    thread->marked = true;
    if (cutter->marked || (call->thread != cutter->owner && !cutter->finished))
        return 0;
    cutter->marked = true;
    return KP_CUT_MARK;
}

static uint8_t spot_flags(const struct kp_cutter *cutter, uint32_t beat)
{
    return beat == KP_NONE ? 0 : cutter->spots[cutter->loops->flow->beats.items[beat].spot];
}

static bool goes_round(const struct kp_cutter *cutter, const struct kp_cut_thread *thread,
                       struct kp_passage passage)
{
    if (cutter->loop->marker != KP_NONE)
        return passage.beat == cutter->loop->marker && thread->saw_marker;
    return passage.move != KP_NONE && cutter->moves[passage.move] == TURNS;
}

static unsigned take_beat(struct kp_cutter *cutter, const struct kp_timeline *timeline,
                          const struct kp_call *call)
{
    const struct kp_flow *flow = cutter->loops->flow;
    struct kp_cut_thread *thread = &cutter->threads[call->thread];
    struct kp_passage passage = kp_follow_flow(flow, timeline, thread->beat, call);
    uint8_t spot = spot_flags(cutter, passage.beat);
    bool inside =
        (spot & INSIDE) && call->start >= cutter->within.start && call->start < cutter->within.end;
    bool leaves = thread->inside &&
                  (!inside || (passage.move != KP_NONE && cutter->moves[passage.move] == LEAVES));
    bool enters = inside && (leaves || !thread->inside);
    bool begins = enters || (inside && goes_round(cutter, thread, passage));
    bool was_header = leaves && (spot_flags(cutter, thread->beat) & HEADS);
    cutter->steps += begins - was_header;

    unsigned cut = 0;
    if (call->thread == cutter->owner && leaves) {
        cut = was_header ? KP_CUT_DROP : KP_CUT_END;
        cutter->owner = KP_NONE;
    }
    if (begins && (cutter->owner == KP_NONE || cutter->owner == call->thread || cutter->finished)) {
        cut |= cutter->owner == KP_NONE        ? KP_CUT_OPEN
               : cutter->owner == call->thread ? KP_CUT_END | KP_CUT_NEXT
                                               : KP_CUT_END | KP_CUT_TAKEN;
        cutter->owner = call->thread;
        cutter->began = thread->mark;
    }
    if (call->thread == cutter->owner) {
        cutter->marked = false;
        cutter->finished = call->start >= flow->threads.items[call->thread].last_start ||
                           (thread->serves && (spot & CLOSES));
    }
    thread->saw_marker = passage.beat == cutter->loop->marker || (thread->saw_marker && !enters);
    thread->beat = passage.beat;
    thread->inside = inside;
    thread->marked = false;
    return cut;
}

unsigned kp_cut(struct kp_cutter *cutter, const struct kp_timeline *timeline, uint32_t index)
{
    const struct kp_call *call = &timeline->calls.items[index];
    struct kp_cut_thread *thread = &cutter->threads[call->thread];
    unsigned cut = 0;
    kp_fetch_shape_ahead(timeline, index);
    if (call->resumes) {
        cut = cutter->owner == KP_NONE ? 0 : KP_CUT_DROP;
        cutter->owner = KP_NONE;
        cutter->breaks++;
    }
    if (thread->breaks != cutter->breaks)
        *thread = (struct kp_cut_thread){KP_NONE, cutter->breaks, .serves = thread->serves};
    cut |= mark(cutter, call, index);
    if (kp_is_beat(call))
        cut |= take_beat(cutter, timeline, call);
    return cut | (thread->inside && call->thread != cutter->owner ? KP_CUT_RIVAL : 0);
}

unsigned kp_finish_cutting(struct kp_cutter *cutter)
{
    cutter->steps += cutter->loop->unmarked;
    for (size_t i = 0; i < cutter->loops->flow->threads.count; i++)
        cutter->steps -=
            cutter->threads[i].inside && (spot_flags(cutter, cutter->threads[i].beat) & HEADS);
    if (cutter->owner == KP_NONE)
        return 0;
    if (!cutter->finished || (spot_flags(cutter, cutter->threads[cutter->owner].beat) & HEADS))
        return KP_CUT_DROP;
    return (cutter->marked ? 0 : KP_CUT_MARK) | KP_CUT_END;
}
