#include "analyzer/explain/graph/replay.h"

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

static inline int64_t finish_of_all(const struct kp_schedule *schedule, struct kp_links links)
{
    int64_t finish = links.count ? INT64_MIN : LONG_AGO;
    KP_EACH_LINK (link, schedule->graph, links)
        finish = KP_MAX(finish, schedule->finishes[link]);
    return finish;
}

/* A thread that the replay has not met keeps its distance from the last call of any other. At its
 * recorded time, it would take back all that a fix had gained until then. */
static int64_t entry_of_newcomer(const struct kp_schedule *schedule, uint32_t index)
{
    const struct kp_call_node *nodes = schedule->graph->calls;
    const struct kp_call *calls = schedule->graph->timeline->calls.items;
    if (!index || calls[index].resumes || schedule->exits[index - 1] == LONG_AGO)
        return nodes[index].entry;
    return nodes[index].entry + (calls[index - 1].end <= nodes[index].entry
                                     ? schedule->exits[index - 1] - calls[index - 1].end
                                     : schedule->entries[index - 1] - nodes[index - 1].entry);
}

static int64_t entry_of(const struct kp_schedule *schedule, uint32_t index)
{
    const struct kp_call_node *node = &schedule->graph->calls[index];
    const struct kp_call_delays *delays = &schedule->plan->calls[index];
    if (node->after == KP_NONE || schedule->exits[node->after] == LONG_AGO)
        return entry_of_newcomer(schedule, index);
    int64_t ready = schedule->exits[node->after];
    if (delays->sleeps)
        ready = KP_MAX(ready, schedule->finishes[node->slept_on]);
    bool handed_over = node->previous != KP_NONE && node->previous != node->after;
    return KP_MAX(ready + delays->gap, handed_over ? schedule->exits[node->previous] : LONG_AGO);
}

static int64_t finish_on_own_queue(const struct kp_schedule *schedule, uint32_t index)
{
    const struct kp_operation *operations = schedule->graph->timeline->operations.items;
    int64_t finish = LONG_AGO;
    KP_EACH_LINK (link, schedule->graph, schedule->graph->operations[index].ahead)
        if (kp_queue_of(&operations[link]) == kp_queue_of(&operations[index]))
            finish = KP_MAX(finish, schedule->finishes[link]);
    return finish;
}

/* On the way up to a run, an operation may have queued behind work that has no times. */
static int64_t finish_of(const struct kp_schedule *schedule, uint32_t index, int64_t submit,
                         bool approaching)
{
    const struct kp_operation_delays *delays = &schedule->plan->operations[index];
    const struct kp_operation_node *node = &schedule->graph->operations[index];
    int64_t ready = delays->own_queue_only ? finish_on_own_queue(schedule, index)
                                           : finish_of_all(schedule, node->ahead);
    int64_t latency =
        approaching ? KP_MIN(delays->latency, schedule->graph->usual_latency) : delays->latency;
    int64_t hold = approaching ? 0 : node->hold;
    if (delays->removed)
        return hold ? KP_MAX(submit, ready) + hold : ready;
    return KP_MAX(submit + latency, ready + delays->gap) + hold + delays->duration;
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

/* Returns when these calls, their operations and whatever was `done` before had all ended. */
static int64_t run(const struct kp_schedule *schedule, uint32_t first, uint32_t end, int64_t done,
                   bool approaching)
{
    const struct kp_graph *graph = schedule->graph;
    const struct kp_background *background = &schedule->window->background;
    for (uint32_t index = first; index < end; index++) {
        schedule->entries[index] = entry_of(schedule, index);
        int64_t submit = schedule->entries[index] + schedule->plan->calls[index].lead;
        for (uint32_t at = graph->order_starts[index]; at < graph->order_starts[index + 1]; at++) {
            int64_t finish = finish_of(schedule, graph->order[at], submit, approaching);
            schedule->finishes[graph->order[at]] = finish;
            if (!kp_in_background(background->operations, graph->order[at]))
                done = KP_MAX(done, finish);
        }
        schedule->exits[index] = exit_of(schedule, index, submit);
        if (!kp_in_background(background->calls, index))
            done = KP_MAX(done, schedule->exits[index]);
    }
    return done;
}

/* Returns when everything before the run's first step had ended. Calls before `floor` are taken. */
static int64_t approach(const struct kp_schedule *schedule, const struct kp_step *step,
                        uint32_t floor)
{
    const struct kp_call *calls = schedule->graph->timeline->calls.items;
    uint32_t first = step->first;
    while (schedule->from_rest && first > floor && step->first - first < step->end - step->first &&
           !calls[first].resumes)
        first--;
    return first < step->first ? run(schedule, first, step->first, LONG_AGO, true)
                               : step->start - step->skipped;
}

struct kp_schedule *kp_replay(struct kp_schedule *schedule, const struct kp_plan *plan)
{
    schedule->plan = plan;
    schedule->duration = 0;
    uint32_t next = 0;
    int64_t done = LONG_AGO;
    for (size_t i = 0; i < schedule->window->steps.count; i++) {
        struct kp_step *step = &schedule->steps[i];
        *step = schedule->window->steps.items[i];
        int64_t before = step->opens_run ? approach(schedule, step, next)
                                         : run(schedule, next, step->first, done, false);
        done = run(schedule, step->first, next = step->end, before, false);
        step->start = KP_MIN(before + step->skipped, done);
        step->finish = KP_MAX(done + step->extra, step->start);
        schedule->duration += kp_step_length(step);
    }
    return schedule;
}

int64_t kp_median_replayed_step(const struct kp_schedule *schedule)
{
    size_t count = schedule->window->steps.count;
    return schedule->window->includes_drain
               ? schedule->duration / (int64_t)count
               : kp_median_length(&(kp_steps){schedule->steps, count, count});
}

static struct kp_schedule new_schedule(const struct kp_graph *graph, const struct kp_window *window,
                                       bool from_rest, struct kp_pool *pool)
{
    const struct kp_timeline *timeline = graph->timeline;
    struct kp_schedule schedule = {
        .graph = graph,
        .window = window,
        .from_rest = from_rest,
        .entries = KP_NEW(pool, int64_t, timeline->calls.count),
        .exits = KP_NEW(pool, int64_t, timeline->calls.count),
        .finishes = KP_NEW(pool, int64_t, timeline->operations.count),
        .steps = KP_NEW(pool, struct kp_step, window->steps.count),
    };
    for (size_t i = 0; i < timeline->calls.count; i++) {
        schedule.entries[i] = graph->calls[i].entry;
        schedule.exits[i] = from_rest ? LONG_AGO : timeline->calls.items[i].end;
    }
    for (size_t i = 0; i < timeline->operations.count; i++)
        schedule.finishes[i] = from_rest ? LONG_AGO : timeline->operations.items[i].end;
    return schedule;
}

struct kp_schedule kp_schedule_in_place(const struct kp_graph *graph,
                                        const struct kp_window *window, struct kp_pool *pool)
{
    return new_schedule(graph, window, false, pool);
}

struct kp_schedule kp_schedule_from_rest(const struct kp_graph *graph,
                                         const struct kp_window *window, struct kp_pool *pool)
{
    return new_schedule(graph, window, true, pool);
}

void kp_remove_call(struct kp_plan *plan, const struct kp_timeline *timeline, uint32_t index)
{
    struct kp_call_delays *delays = &plan->calls[index];
    *delays = (struct kp_call_delays){.gap = delays->gap, .sleeps = delays->sleeps};
    KP_EACH_OPERATION (at, timeline, &timeline->calls.items[index])
        plan->operations[at].removed = true;
}
