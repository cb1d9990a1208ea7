#include "analyzer/explain/replay.h"

#include "analyzer/util/spread.h"

/* For what is over before a replay from rest begins. Adding any delay leaves it in the past. */
#define LONG_AGO (INT64_MIN / 2)

uint32_t kp_last_to_finish(const struct kp_schedule *schedule, struct kp_links links)
{
    uint32_t last = KP_NONE;
    KP_EACH_LINK (link, schedule->graph, links)
        if (last == KP_NONE || schedule->finishes[link] > schedule->finishes[last])
            last = link;
    return last;
}

static int64_t finish_of_all(const struct kp_schedule *schedule, struct kp_links links)
{
    uint32_t last = kp_last_to_finish(schedule, links);
    return last == KP_NONE ? LONG_AGO : schedule->finishes[last];
}

static int64_t entry_of(const struct kp_schedule *schedule, uint32_t index)
{
    const struct kp_call_node *node = &schedule->graph->calls[index];
    const struct kp_call_delays *delays = &schedule->plan->calls[index];
    if (node->after == KP_NONE || schedule->exits[node->after] == LONG_AGO)
        return node->entry;
    int64_t ready = schedule->exits[node->after];
    if (delays->sleeps)
        ready = KP_MAX(ready, schedule->finishes[node->slept_on]);
    bool handed_over = node->previous != KP_NONE && node->previous != node->after;
    return KP_MAX(ready + delays->gap, handed_over ? schedule->exits[node->previous] : LONG_AGO);
}

static int64_t finish_of(const struct kp_schedule *schedule, uint32_t index, int64_t submit)
{
    const struct kp_operation_delays *delays = &schedule->plan->operations[index];
    int64_t ready = finish_of_all(schedule, schedule->graph->operations[index].ahead);
    return delays->removed
               ? ready
               : KP_MAX(submit + delays->latency, ready + delays->gap) + delays->duration;
}

static int64_t exit_of(const struct kp_schedule *schedule, uint32_t index, int64_t submit)
{
    const struct kp_call_delays *delays = &schedule->plan->calls[index];
    int64_t awaited =
        delays->waits ? finish_of_all(schedule, schedule->graph->calls[index].awaited) : LONG_AGO;
    if (delays->waits_own)
        awaited = KP_MAX(
            awaited, schedule->finishes[schedule->graph->timeline->calls.items[index].operation]);
    return KP_MAX(submit + delays->tail, awaited + delays->wake);
}

/* Returns, for each call, when it and everything before it had ended. */
static const int64_t *run(const struct kp_schedule *schedule, uint32_t first, uint32_t end,
                          bool from_rest, struct kp_pool *pool)
{
    const struct kp_graph *graph = schedule->graph;
    const struct kp_timeline *timeline = graph->timeline;
    int64_t *done = KP_NEW(pool, int64_t, end), latest = LONG_AGO;
    size_t next = 0;
    for (uint32_t index = 0; index < end; index++) {
        bool replayed = index >= first;
        schedule->entries[index] = replayed ? entry_of(schedule, index) : graph->calls[index].entry;
        int64_t submit = schedule->entries[index] + schedule->plan->calls[index].lead;
        for (; next < timeline->operations.count &&
               graph->operations[graph->order[next]].submitter == index;
             next++) {
            uint32_t operation = graph->order[next];
            int64_t earlier = from_rest ? LONG_AGO : timeline->operations.items[operation].end;
            schedule->finishes[operation] =
                replayed ? finish_of(schedule, operation, submit) : earlier;
            latest = KP_MAX(latest, schedule->finishes[operation]);
        }
        int64_t earlier = from_rest ? LONG_AGO : timeline->calls.items[index].end;
        schedule->exits[index] = replayed ? exit_of(schedule, index, submit) : earlier;
        done[index] = latest = KP_MAX(latest, schedule->exits[index]);
    }
    return done;
}

static struct kp_schedule replay(const struct kp_graph *graph, const struct kp_window *window,
                                 const struct kp_plan *plan, bool from_rest, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    const struct kp_step *opening = &window->steps.items[0];
    uint32_t first =
        opening->first - (from_rest ? KP_MIN(opening->first, opening->end - opening->first) : 0);
    uint32_t end = window->steps.items[window->steps.count - 1].end;
    struct kp_schedule schedule = {
        .graph = graph,
        .plan = plan,
        .entries = KP_NEW(pool, int64_t, end),
        .exits = KP_NEW(pool, int64_t, end),
        .finishes = KP_NEW(pool, int64_t, graph->timeline->operations.count),
        .steps = KP_NEW(pool, struct kp_step, window->steps.count),
    };
    const int64_t *done = run(&schedule, first, end, from_rest, &scratch);

    kp_samples durations = {0};
    for (size_t i = 0; i < window->steps.count; i++) {
        struct kp_step *step = &schedule.steps[i];
        *step = window->steps.items[i];
        int64_t finish = done[step->end - 1];
        if (step->first)
            step->start = KP_MIN(done[step->first - 1] + step->skipped, finish);
        step->finish = KP_MAX(finish + step->extra, step->start);
        KP_PUSH(durations, kp_step_length(step));
    }
    struct kp_spread spread = kp_spread_of(&durations);
    schedule.duration = spread.total;
    schedule.median_step =
        window->includes_drain ? spread.total / (int64_t)spread.count : spread.median;
    return schedule;
}

struct kp_schedule kp_replay_in_place(const struct kp_graph *graph, const struct kp_window *window,
                                      const struct kp_plan *plan, struct kp_pool *pool)
{
    return replay(graph, window, plan, false, pool);
}

struct kp_schedule kp_replay_from_rest(const struct kp_graph *graph, const struct kp_window *window,
                                       const struct kp_plan *plan, struct kp_pool *pool)
{
    return replay(graph, window, plan, true, pool);
}

void kp_remove_call(struct kp_plan *plan, const struct kp_timeline *timeline, uint32_t index)
{
    struct kp_call_delays *delays = &plan->calls[index];
    *delays = (struct kp_call_delays){.gap = delays->gap, .sleeps = delays->sleeps};
    KP_EACH_OPERATION (at, timeline, &timeline->calls.items[index])
        plan->operations[at].removed = true;
}
