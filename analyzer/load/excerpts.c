#include "analyzer/load/excerpts.h"

#include "analyzer/load/survey.h"

#include <string.h>

/* Places and lengths are counted in milestones. */
enum {
    MOST_EXCERPTS = 16,
    USUAL_LENGTH = (1 << 14) / KP_MILESTONE_RECORDS, /* long steps call for more, in fewer */
    LONGEST_LENGTH = (1 << 20) / KP_MILESTONE_RECORDS,
    SHORTEST_LENGTH = (1 << 11) / KP_MILESTONE_RECORDS,
    WINDOW_ALLOWANCE = 4 * USUAL_LENGTH, /* by which an excerpt may grow to hold a timed window */
    LENGTHS_IN_OPENING = 4,
    LENGTHS_IN_STEADY_RUN = 96,
    PERIODS_IN_EXCERPT = 6,
    PERIODS_IN_STEADY_EXCERPT = 8,
    SLOW_FACTOR = 10,     /* a milestone that takes this many times the usual is off the pace */
    OFF_PACE_DIVISOR = 4, /* with this share of its time so, a few excerpts misjudge a run */
};

static int64_t steady_length(const struct kp_survey *survey)
{
    int64_t length = (int64_t)survey->milestones.count / LENGTHS_IN_STEADY_RUN;
    return KP_MIN(KP_MAX(length, SHORTEST_LENGTH), USUAL_LENGTH);
}

static int64_t length_of_periods(const struct kp_survey *survey, const struct kp_focus *focus,
                                 int64_t periods)
{
    int64_t length = (int64_t)(focus->share * (double)survey->milestones.count * (double)periods);
    return KP_MIN(length, LONGEST_LENGTH);
}

bool kp_is_steady(const struct kp_survey *survey, const struct kp_focus *focus)
{
    const int64_t *times = survey->milestones.items;
    int64_t length = steady_length(survey), all = 0, slow = 0;
    size_t first = (size_t)(LENGTHS_IN_OPENING * length);
    kp_samples paces = {0};
    for (size_t i = first; i < survey->milestones.count; i++)
        all += *KP_PUSH(paces, times[i] - times[i - 1]);
    int64_t usual = kp_median_of(&paces);
    for (size_t i = first; i < survey->milestones.count; i++)
        slow += (times[i] - times[i - 1]) / SLOW_FACTOR > usual ? times[i] - times[i - 1] : 0;
    return slow < all / OFF_PACE_DIVISOR &&
           length_of_periods(survey, focus, PERIODS_IN_STEADY_EXCERPT) <= length;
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

static struct kp_stretch extent_of(const struct kp_timeline *timeline, const struct kp_focus *focus)
{
    const char *name = focus->range;
    struct kp_stretch times = {INT64_MAX, 0};
    KP_EACH (range, timeline->ranges)
        if (name && strcmp(range->name, name) == 0)
            times = (struct kp_stretch){KP_MIN(times.start, range->start),
                                        KP_MAX(times.end, range->end)};
    if (!times.end)
        times = focus->time.end ? focus->time : (struct kp_stretch){0, INT64_MAX};
    return (struct kp_stretch){milestone_before(timeline->survey, times.start),
                               milestone_before(timeline->survey, times.end) + 1};
}

/* The last window to open by then. The first one opens with the run. */
static struct kp_stretch window_before(const struct kp_timeline *timeline, int64_t milestone)
{
    int64_t time = time_of(timeline->survey, milestone);
    struct kp_stretch window = {0, INT64_MAX};
    uint32_t level = KP_LEVEL_TIMED;
    KP_EACH (change, timeline->switches) {
        if (change->start <= time && change->level >= KP_LEVEL_TIMED && level == KP_LEVEL_RESTING)
            window = (struct kp_stretch){change->start, INT64_MAX};
        else if (change->level == KP_LEVEL_RESTING)
            window.end = KP_MIN(window.end, change->start);
        level = change->level;
    }
    return (struct kp_stretch){milestone_before(timeline->survey, window.start),
                               milestone_before(timeline->survey, window.end)};
}

static void add(kp_stretches *places, int64_t first, int64_t length)
{
    KP_PUSH(*places, (struct kp_stretch){first, first + length});
}

/* Each window is taken with some of the rest on either side, which shows what timing costs. Of the
 * first, it is the end that has settled. */
static void spread_over(kp_stretches *places, const struct kp_timeline *timeline,
                        struct kp_stretch extent, int64_t count, int64_t length)
{
    int64_t closes = window_before(timeline, 0).end, taken = extent.start;
    if (closes > extent.start && closes < extent.end - 1)
        add(places, closes - WINDOW_ALLOWANCE, WINDOW_ALLOWANCE + length / 2);
    for (int64_t i = 0, room = extent.end - extent.start - length; i < count; i++) {
        int64_t first = extent.start + room * (2 * i + 1) / (2 * count);
        struct kp_stretch window = window_before(timeline, first);
        if (window.start > taken)
            add(places, window.start - length / 2,
                length + KP_MIN(window.end - window.start, WINDOW_ALLOWANCE));
        else
            add(places, first, length);
        taken = KP_MAX(taken, window.start);
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct kp_stretch *a = left, *b = right;
    return KP_ORDER(a->start, b->start);
}

/* Consumes the places. */
static kp_stretches times_of(kp_stretches *places, const struct kp_survey *survey)
{
    kp_stretches times = {0};
    struct kp_stretch *last = NULL;
    KP_SORT(*places, compare_starts);
    KP_EACH (place, *places) {
        struct kp_stretch time = {time_of(survey, place->start), time_of(survey, place->end)};
        if (last && time.start <= last->end)
            last->end = KP_MAX(last->end, time.end);
        else
            last = KP_PUSH(times, time);
    }
    free(places->items);
    return times;
}

kp_stretches kp_choose_excerpts(const struct kp_timeline *timeline, const struct kp_focus *focus,
                                bool steady, struct kp_pool *pool)
{
    const struct kp_survey *survey = timeline->survey;
    struct kp_stretch extent = extent_of(timeline, focus);
    int64_t shortest = steady ? steady_length(survey) : USUAL_LENGTH;
    int64_t length = KP_MAX(length_of_periods(survey, focus, PERIODS_IN_EXCERPT), shortest);
    int64_t count = KP_MAX((int64_t)MOST_EXCERPTS * shortest / length, 1);

    kp_stretches places = {0};
    add(&places, 0, LENGTHS_IN_OPENING * shortest);
    KP_EACH (other, focus->others)
        add(&places, milestone_before(survey, other->start), shortest);
    if (extent.end - extent.start <= count * length) {
        KP_PUSH(places, extent);
    } else {
        int64_t edge = KP_MAX(length / 2, shortest);
        add(&places, extent.start, edge);
        spread_over(&places, timeline, extent, count, length);
        add(&places, extent.end - edge, edge);
    }
    kp_stretches excerpts = times_of(&places, survey);
    kp_pool_adopt(pool, excerpts.items);
    return excerpts;
}

size_t kp_records_in(const kp_stretches *excerpts, const struct kp_survey *survey)
{
    int64_t length = 0;
    KP_EACH (excerpt, *excerpts)
        length += milestone_before(survey, excerpt->end) - milestone_before(survey, excerpt->start);
    return (size_t)length * KP_MILESTONE_RECORDS;
}
