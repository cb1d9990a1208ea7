#include "analyzer/load/survey.h"

#include <string.h>

/* In records. */
enum {
    MILESTONE = 256,
    OPENING = 1 << 16,
    SHORTEST_EXCERPT = 1 << 14,
    USUAL_BUDGET = 1 << 18,     /* for all excerpts; one that long steps call for may exceed it */
    WINDOW_ALLOWANCE = 1 << 16, /* by which an excerpt may grow to hold all of a timed window */
    PERIODS_IN_EXCERPT = 4,
    SHORTEST_DISTANCE = 512, /* that is worth noting; in calls of one thread */
    LONGEST_PERIOD = 1 << 19,
};

/* Counts how often each stack or shape comes back after a long distance, by its power of two. */
static void sight(struct kp_survey *survey, struct kp_sighting *last, uint64_t key,
                  struct kp_sighting now)
{
    uint64_t distance = now.ordinal - last->ordinal;
    if (distance >= SHORTEST_DISTANCE && last->ordinal && last->thread == now.thread) {
        distance = distance * survey->records / now.ordinal;
        key = key << 8 | (uint64_t)(64 - __builtin_clzll(distance));
        kp_map_put(&survey->recurrences, key, kp_map_get(&survey->recurrences, key) + 1);
    }
    *last = now;
}

static uint32_t lower_correlation(uint32_t lowest, uint32_t correlation)
{
    return correlation ? KP_MIN(lowest, correlation) : lowest;
}

static const struct kp_watermark nothing_follows = {INT64_MAX, INT64_MAX, UINT32_MAX, UINT32_MAX};

void kp_survey_batch(struct kp_survey *survey, const struct kp_timeline *timeline,
                     size_t first_call, size_t first_operation)
{
    struct kp_watermark mark = nothing_follows;
    for (size_t i = first_call; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        mark.call_end = KP_MIN(mark.call_end, call->end);
        mark.call_correlation = lower_correlation(mark.call_correlation, call->correlation);
        if (survey->records++ % MILESTONE == 0)
            KP_PUSH(survey->milestones, call->start);
        uint64_t ordinal = ++*KP_AT(survey->calls_by_thread, call->thread);
        struct kp_sighting now = {call->thread, ordinal};
        uint64_t stack = call->python_stack ? call->python_stack : call->native_stack;
        sight(survey, KP_AT(survey->stacks, stack), 2 * stack, now);
        if (call->category == KP_LAUNCH)
            sight(survey, KP_AT(survey->shapes, call->object), 2 * call->object + 1, now);
    }
    for (size_t i = first_operation; i < timeline->operations.count; i++) {
        const struct kp_operation *operation = &timeline->operations.items[i];
        if (survey->records++ % MILESTONE == 0)
            KP_PUSH(survey->milestones, operation->start);
        mark.operation_start = KP_MIN(mark.operation_start, operation->start);
        mark.operation_correlation =
            lower_correlation(mark.operation_correlation, operation->correlation);
    }
    KP_PUSH(survey->watermarks, mark);
}

static int compare_times(const void *left, const void *right)
{
    return KP_ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

void kp_finish_survey(struct kp_survey *survey, struct kp_pool *pool)
{
    for (struct kp_watermark *later = KP_PUSH(survey->watermarks, nothing_follows);
         later > survey->watermarks.items; later--) {
        struct kp_watermark *mark = later - 1;
        mark->call_end = KP_MIN(mark->call_end, later->call_end);
        mark->operation_start = KP_MIN(mark->operation_start, later->operation_start);
        mark->call_correlation = KP_MIN(mark->call_correlation, later->call_correlation);
        mark->operation_correlation =
            KP_MIN(mark->operation_correlation, later->operation_correlation);
    }
    KP_SORT(survey->milestones, compare_times);

    /* A loop worth explaining comes round several times, and fills a good part of the trace. */
    const struct kp_map *recurrences = &survey->recurrences;
    for (size_t slot = 0; slot < recurrences->capacity; slot++) {
        uint64_t count = recurrences->values[slot];
        uint64_t period = (uint64_t)1 << (recurrences->keys[slot] & 63);
        if (count >= 4 && period <= LONGEST_PERIOD && count * period * 3 >= survey->records)
            survey->period = KP_MAX(survey->period, period);
    }
    kp_pool_adopt(pool, survey->watermarks.items);
    kp_pool_adopt(pool, survey->milestones.items);
    free(survey->calls_by_thread.items);
    free(survey->stacks.items);
    free(survey->shapes.items);
    kp_map_deinit(&survey->recurrences);
}

static int64_t milestone_before(const struct kp_survey *survey, int64_t time)
{
    size_t at = 0;
    while (at + 1 < survey->milestones.count && survey->milestones.items[at + 1] <= time)
        at++;
    return (int64_t)at;
}

static int64_t time_of(const struct kp_survey *survey, int64_t milestone)
{
    if (milestone >= (int64_t)survey->milestones.count)
        return INT64_MAX;
    return milestone > 0 ? survey->milestones.items[milestone] : 0;
}

static void add_excerpt(kp_stretches *excerpts, const struct kp_survey *survey, int64_t first,
                        int64_t length)
{
    struct kp_stretch excerpt = {time_of(survey, first), time_of(survey, first + length)};
    struct kp_stretch *last = excerpts->count ? &excerpts->items[excerpts->count - 1] : NULL;
    if (last && excerpt.start <= last->end)
        last->end = KP_MAX(last->end, excerpt.end);
    else
        KP_PUSH(*excerpts, excerpt);
}

/* In milestones. */
static struct kp_stretch extent_of(const struct kp_timeline *timeline, const char *name)
{
    struct kp_stretch times = {INT64_MAX, 0};
    KP_EACH (range, timeline->ranges)
        if (name && strcmp(range->name, name) == 0)
            times = (struct kp_stretch){KP_MIN(times.start, range->start),
                                        KP_MAX(times.end, range->end)};
    if (!times.end)
        times = (struct kp_stretch){0, INT64_MAX};
    return (struct kp_stretch){milestone_before(timeline->survey, times.start),
                               milestone_before(timeline->survey, times.end) + 1};
}

/* The milestones of the last window to open by then; empty if none has. */
static struct kp_stretch window_before(const struct kp_timeline *timeline, int64_t milestone)
{
    int64_t time = time_of(timeline->survey, milestone);
    struct kp_stretch window = {0};
    uint32_t level = KP_LEVEL_TIMED;
    KP_EACH (change, timeline->switches) {
        if (change->start <= time && change->kind >= KP_LEVEL_TIMED && level == KP_LEVEL_GRAPHS)
            window = (struct kp_stretch){change->start, INT64_MAX};
        else if (change->kind == KP_LEVEL_GRAPHS)
            window.end = KP_MIN(window.end, change->start);
        level = change->kind;
    }
    return (struct kp_stretch){milestone_before(timeline->survey, window.start),
                               milestone_before(timeline->survey, window.end)};
}

kp_stretches kp_choose_excerpts(const struct kp_timeline *timeline, const char *range,
                                struct kp_pool *pool)
{
    const struct kp_survey *survey = timeline->survey;
    struct kp_stretch extent = extent_of(timeline, range);
    int64_t length =
        KP_MAX((int64_t)survey->period * PERIODS_IN_EXCERPT, SHORTEST_EXCERPT) / MILESTONE;
    int64_t count = KP_MAX(USUAL_BUDGET / MILESTONE / length, 1);
    int64_t room = KP_MAX(extent.end - extent.start - length, 0);

    kp_stretches excerpts = {0};
    int64_t edge = KP_MAX(length / 2, SHORTEST_EXCERPT / MILESTONE);
    add_excerpt(&excerpts, survey, 0, OPENING / MILESTONE);
    if (room <= (count - 1) * length) {
        add_excerpt(&excerpts, survey, extent.start, extent.end - extent.start);
    } else {
        add_excerpt(&excerpts, survey, extent.start, edge);
        for (int64_t i = 0; i < count; i++) {
            int64_t first = extent.start + room * (2 * i + 1) / (2 * count);
            struct kp_stretch window = window_before(timeline, first);
            int64_t around = window.end - window.start + length / 2;
            if (window.start > extent.start)
                add_excerpt(&excerpts, survey, window.start - length / 4,
                            KP_MIN(KP_MAX(around, length), length + WINDOW_ALLOWANCE / MILESTONE));
            else
                add_excerpt(&excerpts, survey, first, length);
        }
        add_excerpt(&excerpts, survey, extent.end - edge, edge);
    }
    kp_pool_adopt(pool, excerpts.items);
    return excerpts;
}
