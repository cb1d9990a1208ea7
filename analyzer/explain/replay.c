#include "analyzer/explain/replay.h"

#include "analyzer/util/spread.h"

/* Times count from the first replayed call. Whatever came before that is over by then. */
struct replay {
    const struct kp_graph *graph;
    const struct kp_plan *plan;
    uint32_t first;
    int64_t *exits, *done; /* from `first` on */
    int64_t *finishes;
};

static int64_t latest_finish(const struct replay *replay, struct kp_links links, int64_t delay)
{
    int64_t latest = 0;
    KP_EACH_LINK (link, replay->graph, links)
        if (replay->graph->operations[link].submitter >= replay->first)
            latest = KP_MAX(latest, replay->finishes[link] + delay);
    return latest;
}

static int64_t entry_of(const struct replay *replay, uint32_t index)
{
    const struct kp_call_node *nodes = replay->graph->calls, *node = &nodes[index];
    const struct kp_call_delays *delays = &replay->plan->calls[index];
    if (node->after == KP_NONE || node->after < replay->first)
        return node->entry - replay->graph->timeline->calls.items[replay->first].start;
    int64_t ready = replay->exits[node->after - replay->first];
    if (delays->sleeps)
        ready = KP_MAX(ready, replay->finishes[node->slept_on]);
    int64_t entry = ready + delays->gap;
    if (node->previous != KP_NONE && node->previous >= replay->first &&
        node->previous != node->after)
        entry = KP_MAX(entry, replay->exits[node->previous - replay->first]);
    return entry;
}

static int64_t finish_of(const struct replay *replay, uint32_t index, int64_t submit)
{
    const struct kp_operation_delays *delays = &replay->plan->operations[index];
    struct kp_links ahead = replay->graph->operations[index].ahead;
    if (delays->removed)
        return latest_finish(replay, ahead, 0);
    int64_t queued = latest_finish(replay, ahead, delays->gap);
    return KP_MAX(submit + delays->latency, queued) + delays->duration;
}

static void replay_calls(const struct replay *replay, uint32_t end)
{
    const struct kp_graph *graph = replay->graph;
    const struct kp_timeline *timeline = graph->timeline;
    size_t next = 0;
    while (next < timeline->operations.count &&
           graph->operations[graph->order[next]].submitter < replay->first)
        next++;

    int64_t done = 0;
    for (uint32_t index = replay->first; index < end; index++) {
        const struct kp_call_delays *delays = &replay->plan->calls[index];
        int64_t submit = entry_of(replay, index) + delays->lead, exit = submit + delays->tail;
        for (; next < timeline->operations.count &&
               graph->operations[graph->order[next]].submitter == index;
             next++) {
            uint32_t operation = graph->order[next];
            replay->finishes[operation] = finish_of(replay, operation, submit);
            done = KP_MAX(done, replay->finishes[operation]);
        }
        if (delays->waits) {
            int64_t woken = latest_finish(replay, graph->calls[index].awaited, delays->wake);
            exit = KP_MAX(exit, woken);
        }
        if (delays->waits_own)
            exit = KP_MAX(exit,
                          replay->finishes[timeline->calls.items[index].operation] + delays->wake);
        replay->exits[index - replay->first] = exit;
        replay->done[index - replay->first] = done = KP_MAX(done, exit);
    }
}

struct kp_replayed kp_replay(const struct kp_graph *graph, const struct kp_window *window,
                             const struct kp_plan *plan)
{
    KP_SCRATCH(scratch);
    const struct kp_step *opening = &window->steps.items[0];
    uint32_t first = opening->first - KP_MIN(opening->first, opening->end - opening->first);
    uint32_t end = window->steps.items[window->steps.count - 1].end;
    struct replay replay = {
        .graph = graph,
        .plan = plan,
        .first = first,
        .exits = KP_NEW(&scratch, int64_t, end - first),
        .done = KP_NEW(&scratch, int64_t, end - first),
        .finishes = KP_NEW(&scratch, int64_t, graph->timeline->operations.count),
    };
    replay_calls(&replay, end);

    kp_samples durations = {0};
    KP_EACH (step, window->steps) {
        int64_t start = step->first > first ? replay.done[step->first - 1 - first] : 0;
        int64_t finish = replay.done[step->end - 1 - first];
        KP_PUSH(durations, KP_MAX(finish - start - step->skipped, 0) + step->extra);
    }
    struct kp_spread spread = kp_spread_of(&durations);
    return (struct kp_replayed){spread.total, window->includes_drain
                                                  ? spread.total / (int64_t)spread.count
                                                  : spread.median};
}

void kp_remove_call(struct kp_plan *plan, const struct kp_timeline *timeline, uint32_t index)
{
    struct kp_call_delays *delays = &plan->calls[index];
    *delays = (struct kp_call_delays){.gap = delays->gap, .sleeps = delays->sleeps};
    for (uint32_t at = timeline->calls.items[index].operation; at != KP_NONE;
         at = timeline->operations.items[at].next)
        plan->operations[at].removed = true;
}
