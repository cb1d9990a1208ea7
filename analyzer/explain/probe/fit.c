/* What timing the device costs, from the windows and the stretches next to them. */
#include "analyzer/explain/probe/probe.h"

#include "analyzer/util/spread.h"

#include <math.h>

enum {
    NEIGHBOUR_CALLS = 1024,     /* of one kind, on each side of a switch */
    FEWEST_CALLS = 32,          /* the median of fewer varies by as much as timing adds */
    FEWEST_NEIGHBOUR_STEPS = 3, /* the least with a median that one outlier does not move */
    FEWEST_WINDOWS = 3,         /* likewise */
    NEAR_FACTOR = 4,        /* times a window's length; further off, the host's speed has drifted */
    FEWEST_LONE_STEPS = 30, /* timed and resting, for fewer windows than that to count */
    TRIMMED_PART = 10,      /* a tenth at either end, which leaves the stalls out */
    UNIT = 1000000,         /* of a ratio held as an integer */
};

/* Between a ratio of medians and one of means, for steps of one kind. */
static const double largest_disagreement = 0.05;
/* A step that follows the host by less is not held up by it. */
static const double least_following = 0.3;
/* Timing does not take more of the host's time than this leaves; the rest is a change in the
 * program. */
static const double least_scale = 0.6;

/* The median length of the nearest such calls from `at` on, in one direction and at one level. */
static int64_t median_call(const struct kp_timeline *timeline, enum kp_category category, size_t at,
                           int direction)
{
    const struct kp_call *calls = timeline->calls.items;
    kp_samples lengths = {0};
    for (size_t i = at; i < timeline->calls.count && lengths.count < NEIGHBOUR_CALLS &&
                        calls[i].level == calls[at].level && !calls[i].resumes;
         i += (size_t)direction)
        if (calls[i].category == category && kp_took_effect(&calls[i]) && !kp_blocks(&calls[i]))
            KP_PUSH(lengths, calls[i].end - calls[i].start);
    lengths.count = lengths.count < FEWEST_CALLS ? 0 : lengths.count;
    return kp_median_of(&lengths);
}

int64_t kp_measure_timing(const struct kp_timeline *timeline, enum kp_category category,
                          int64_t longest)
{
    const struct kp_call *calls = timeline->calls.items;
    kp_samples differences = {0};
    for (size_t i = 1; timeline->windowed && i < timeline->calls.count; i++) {
        bool opens = calls[i].level >= KP_LEVEL_TIMED && kp_is_between_windows(&calls[i - 1]);
        if (!opens && !(calls[i - 1].level >= KP_LEVEL_TIMED && kp_is_between_windows(&calls[i])))
            continue;
        int64_t before = median_call(timeline, category, i - 1, -1);
        int64_t after = median_call(timeline, category, i, 1);
        /* Longer calls wait on a full queue, which hides the cost. */
        if (KP_MIN(before, after) != KP_UNKNOWN && KP_MAX(before, after) <= longest)
            KP_PUSH(differences, opens ? after - before : before - after);
    }
    int64_t added = kp_median_of(&differences);
    return added == KP_UNKNOWN ? added : KP_MAX(added, 0);
}

/* The resting steps around a run of the window, the first after which is `next`. */
static kp_samples neighbours_of(const struct kp_window *window, const kp_steps *run, size_t next)
{
    size_t reach = KP_MAX(run->count, FEWEST_NEIGHBOUR_STEPS);
    const struct kp_step *last = &run->items[run->count - 1];
    int64_t near = NEAR_FACTOR *
                   KP_MAX(last->finish - run->items[0].start, (int64_t)reach * window->median_step);
    kp_samples lengths = {0};
    for (size_t i = next - KP_MIN(next, reach); i < KP_MIN(next + reach, window->resting.count);
         i++) {
        const struct kp_step *step = &window->resting.items[i];
        if (step->finish >= run->items[0].start - near && step->start <= last->finish + near)
            KP_PUSH(lengths, kp_step_length(step));
    }
    return lengths;
}

struct typical {
    double median, mean; /* the mean leaves out the shortest and the longest */
};

/* Consumes the lengths. */
static struct typical typical_of(kp_samples lengths)
{
    kp_sort_samples(&lengths);
    size_t cut = lengths.count / TRIMMED_PART;
    double sum = 0, count = (double)KP_MAX(lengths.count - 2 * cut, 1);
    for (size_t i = cut; i < lengths.count - cut; i++)
        sum += (double)lengths.items[i];
    return (struct typical){(double)kp_median_of(&lengths), sum / count};
}

/* How much longer the steps around a run are than its own; 0 if there are none. Where steps come in
 * two lengths the median jumps from one to the other, and only the mean can be trusted. */
static double compare_with_neighbours(const struct kp_window *window, const kp_steps *run,
                                      size_t next)
{
    kp_samples lengths = {0};
    KP_EACH (step, *run)
        KP_PUSH(lengths, kp_step_length(step));
    struct typical own = typical_of(lengths), around = typical_of(neighbours_of(window, run, next));
    if (around.median <= 0 || own.median <= 0)
        return 0;
    double by_median = around.median / own.median, by_mean = around.mean / own.mean;
    bool jumps = run->count >= TRIMMED_PART && fabs(by_median - by_mean) > largest_disagreement;
    return jumps ? by_mean : by_median;
}

/* The resting steps over the replayed ones next to them; 1 if that could be chance. */
static double find_mismatch(const struct kp_schedule *replayed)
{
    const struct kp_window *window = replayed->window;
    kp_samples ratios = {0};
    for (size_t first = 0, end, next = 0; first < window->steps.count; first = end) {
        for (end = first + 1; end < window->steps.count && !window->steps.items[end].opens_run;)
            end++;
        kp_steps run = {replayed->steps + first, end - first, 0};
        while (next < window->resting.count && window->resting.items[next].first < run.items->first)
            next++;
        double ratio = compare_with_neighbours(window, &run, next);
        if (ratio > 0)
            KP_PUSH(ratios, (int64_t)(fmin(ratio, 2) * UNIT));
    }
    kp_sort_samples(&ratios);
    double mismatch = 1;
    if (ratios.count >= FEWEST_WINDOWS) {
        /* The median is uncertain by about half the root of the count, in ranks. */
        size_t middle = ratios.count / 2, doubt = (size_t)lround(sqrt((double)ratios.count) / 2);
        if (ratios.items[(ratios.count - 1) / 2 - doubt] > UNIT ||
            ratios.items[middle + doubt] < UNIT)
            mismatch = (double)ratios.items[middle] / UNIT;
    } else if (ratios.count &&
               KP_MIN(window->steps.count, window->resting.count) >= FEWEST_LONE_STEPS) {
        mismatch = (double)(ratios.items[0] + ratios.items[ratios.count - 1]) / 2 / UNIT;
    }
    free(ratios.items);
    return mismatch;
}

/* No delay comes out longer than it was measured. The part that is `kept` is not scaled. */
static void scale(int64_t *delay, int64_t measured, int64_t kept, double factor)
{
    if (*delay > kept)
        *delay = KP_MIN(kept + llround((double)(*delay - kept) * factor), measured);
}

static void scale_host(struct kp_plan *plan, const struct kp_graph *graph,
                       const struct kp_window *window, double factor)
{
    KP_EACH_CALL (index, window) {
        struct kp_call_delays *delays = &plan->calls[index];
        const struct kp_call_delays *measured = &graph->measured.calls[index];
        scale(&delays->gap, measured->gap, index == step->first ? step->skipped : 0, factor);
        scale(&delays->lead, measured->lead, 0, factor);
        scale(&delays->tail, measured->tail, 0, factor);
        scale(&delays->wake, measured->wake, 0, factor);
    }
}

static double median_under(struct kp_schedule *schedule, const struct kp_plan *plan)
{
    return fmax((double)kp_median_replayed_step(kp_replay(schedule, plan)), 1);
}

double kp_fit_to_neighbours(struct kp_graph *graph, const struct kp_window *window,
                            struct kp_plan *resting)
{
    KP_SCRATCH(scratch);
    struct kp_schedule schedule = kp_schedule_in_place(graph, window, &scratch);
    double untraced = median_under(&schedule, &graph->untraced);
    double at_rest = median_under(&schedule, resting), mismatch = find_mismatch(&schedule);
    if (mismatch != 1) {
        /* A trial shows how far the step follows the host.  */
        const double trial = 0.1;
        scale_host(resting, graph, window, 1 - trial);
        double follows = (1 - median_under(&schedule, resting) / at_rest) / trial;
        if (follows >= least_following)
            scale_host(&graph->untraced, graph, window,
                       fmax(1 + (mismatch - 1) / follows, least_scale));
    }
    return fmin(untraced / at_rest, 1);
}
