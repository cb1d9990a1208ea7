#include "analyzer/model/flow.h"

enum {
    MOST_MOVES = 1 << 20 /* no source has so many; only chance in a deep recursion makes them */
};

static const char *kernel_of(const struct kp_timeline *timeline, const struct kp_call *call)
{
    return call->category == KP_LAUNCH ? timeline->shapes.items[call->object].name : NULL;
}

static uint64_t beat_key(const struct kp_timeline *timeline, const struct kp_call *call)
{
    return kp_stack_key(call) + (call->category == KP_GRAPH_LAUNCH
                                     ? call->object
                                     : (uintptr_t)kernel_of(timeline, call));
}

static uint64_t move_key(const struct kp_flow *flow, uint32_t from, uint32_t to)
{
    return kp_mix(flow->beats.items[from].spot, flow->beats.items[to].spot);
}

struct kp_passage kp_follow_flow(const struct kp_flow *flow, const struct kp_timeline *timeline,
                                 uint32_t from, const struct kp_call *call)
{
    uint64_t key = beat_key(timeline, call);
    const struct kp_beat *last = from == KP_NONE ? NULL : &flow->beats.items[from];
    if (last && last->next != KP_NONE && flow->beats.items[last->next].key == key)
        return (struct kp_passage){last->next, last->next_move};
    uint32_t beat = kp_map_get(&flow->beat_numbers, key) - 1;
    return (struct kp_passage){beat,
                               last && beat != KP_NONE
                                   ? kp_map_get(&flow->move_numbers, move_key(flow, from, beat)) - 1
                                   : KP_NONE};
}

static uint32_t add_beat(struct kp_flow *flow, const struct kp_timeline *timeline,
                         const struct kp_call *call)
{
    uint32_t spot = kp_map_number(&flow->spot_numbers, kp_stack_key(call)) - 1;
    bool reads = call->category == KP_COPY && (call->flags & KP_TO_HOST);
    if (spot == flow->spots.count)
        KP_PUSH(flow->spots,
                (struct kp_spot){call->python_stack, call->native_stack, call->function,
                                 call->category, .waits = reads || kp_is_sync(call), .reads = reads,
                                 .time = {call->start, call->end}});
    uint64_t key = beat_key(timeline, call);
    KP_PUSH(flow->beats, (struct kp_beat){key, spot, KP_NONE, .kernel = kernel_of(timeline, call)});
    return kp_map_number(&flow->beat_numbers, key) - 1;
}

static void add_move(struct kp_flow *flow, const struct kp_strand *thread,
                     struct kp_passage passage, const struct kp_call *call)
{
    struct kp_beat *from = &flow->beats.items[thread->last];
    uint32_t to = flow->beats.items[passage.beat].spot;
    if (passage.move == KP_NONE) {
        if (flow->moves.count == MOST_MOVES)
            return;
        passage.move =
            kp_map_number(&flow->move_numbers, move_key(flow, thread->last, passage.beat)) - 1;
        if (passage.move == flow->moves.count)
            KP_PUSH(flow->moves, (struct kp_move){from->spot, to});
    }
    from->next = passage.beat;
    from->next_move = passage.move;
    struct kp_move *move = &flow->moves.items[passage.move];
    move->count++;
    move->between += KP_MAX(call->start - thread->time.end, 0);
    if (flow->spots.items[to].waits && !flow->spots.items[from->spot].waits)
        move->waited += call->end - call->start;
}

static void count_call(struct kp_flow *flow, struct kp_beat *beat, const struct kp_call *call,
                       uint64_t ordinal)
{
    uint64_t distance = beat->calls++ && beat->thread == call->thread ? ordinal - beat->ordinal : 0;
    beat->regular += distance && distance == beat->distance;
    /* A distance that has proved regular outlasts an odd one. */
    if (beat->regular * 2 < beat->calls)
        beat->distance = distance;
    beat->ordinal = ordinal;
    beat->thread = call->thread;

    struct kp_spot *spot = &flow->spots.items[beat->spot];
    spot->calls++;
    spot->ns += call->end - call->start;
    spot->time = (struct kp_stretch){KP_MIN(spot->time.start, call->start),
                                     KP_MAX(spot->time.end, call->end)};
    flow->calls++;
}

void kp_add_to_flow(struct kp_flow *flow, const struct kp_timeline *timeline, size_t first,
                    size_t end)
{
    (void)KP_AT(flow->threads, timeline->threads.count);
    for (size_t i = first; i < end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        kp_fetch_shape_ahead(timeline, i);
        flow->captured += call->category == KP_LAUNCH && (call->flags & KP_CAPTURED);
        flow->captures += call->category == KP_CAPTURE_END;
        if (!kp_is_beat(call))
            continue;
        struct kp_strand *thread = &flow->threads.items[call->thread];
        struct kp_passage passage =
            kp_follow_flow(flow, timeline, thread->calls ? thread->last : KP_NONE, call);
        if (passage.beat == KP_NONE)
            passage.beat = add_beat(flow, timeline, call);
        if (thread->calls)
            add_move(flow, thread, passage, call);
        else
            *thread = (struct kp_strand){.first = passage.beat, .time = {call->start}};
        count_call(flow, &flow->beats.items[passage.beat], call, ++thread->calls);
        thread->last = passage.beat;
        thread->time.end = call->end;
        thread->last_start = call->start;
    }
}

void kp_hand_over_flow(struct kp_flow *flow, struct kp_pool *pool)
{
    kp_map_deinit(&flow->spot_numbers);
    void *const arrays[] = {flow->spots.items,       flow->beats.items,
                            flow->moves.items,       flow->threads.items,
                            flow->beat_numbers.keys, flow->beat_numbers.values,
                            flow->move_numbers.keys, flow->move_numbers.values};
    for (size_t i = 0; i < KP_COUNT(arrays); i++)
        kp_pool_adopt(pool, arrays[i]);
}
