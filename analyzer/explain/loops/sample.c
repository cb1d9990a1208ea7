/* For a window that is a sample of the loop: which steps it takes. */
#include "analyzer/explain/loops/window.h"

#include "analyzer/explain/host/interruptions.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_STEPS_OF_WINDOW = 5, /* as many as the recorder makes sure of */
    OUTLIER_FACTOR = 10,        /* times the median: such a step holds a stall */
    FEWEST_OUTLIERS = 5,        /* that a sample can weigh fairly */
    SHALLOW_QUEUE_NS = 50000,   /* a few launches' latency, which is no backlog */
};

/* Of the device's time in a step, from one window to another, where nothing has changed. */
static const double largest_wavering = 1.1;

/* From the least to the most fit for the window. */
enum timing {
    DISTURBED, /* by a switch */
    RESTING,   /* CUPTI did, throughout */
    OPENED,    /* timed, but slowed by a graph that was timed node by node */
    TRAILING,  /* timed, but untimed work may still have been running when it began */
    TIMED,
};

struct grader {
    const struct kp_timeline *timeline;
    uint32_t next;
    int64_t clear_at; /* by when all untimed work had ended; INT64_MAX while nothing shows that */
};

static void pass_call(struct grader *grader)
{
    const struct kp_call *call = &grader->timeline->calls.items[grader->next++];
    if (call->resumes || kp_is_untimed_work(call))
        grader->clear_at = INT64_MAX;
    if (kp_drains(call))
        grader->clear_at = KP_MIN(grader->clear_at, call->end);
    else if (call->operation != KP_NONE && grader->clear_at == INT64_MAX)
        grader->clear_at =
            KP_MAX(grader->timeline->operations.items[call->operation].start, call->end);
}

static enum timing grade(struct grader *grader, const struct kp_step *step)
{
    const struct kp_timeline *timeline = grader->timeline;
    const struct kp_call *calls = timeline->calls.items;
    while (grader->next < step->first)
        pass_call(grader);
    bool timed = true, resting = true, opened = false;
    for (uint32_t i = step->first; i < step->end; i++) {
        opened |= timeline->windowed && calls[i].level == KP_LEVEL_NODES;
        timed &= !kp_is_untimed_work(&calls[i]);
        resting &= kp_is_between_windows(&calls[i]);
    }
    if (timed && opened)
        return OPENED;
    if (timed)
        return grader->clear_at <= calls[step->first].start ? TIMED : TRAILING;
    return resting ? RESTING : DISTURBED;
}

/* An untimed step ends when the host is through with it. That is its true length only if the
 * device is never more than a step behind. */
static bool host_keeps_pace(const struct kp_window *window, const struct kp_timeline *timeline)
{
    kp_samples backlogs = {0};
    KP_EACH (step, window->steps)
        KP_PUSH(backlogs, step->finish - step->extra - timeline->calls.items[step->end - 1].end);
    return kp_median_of(&backlogs) <= KP_MAX(kp_median_length(&window->steps), SHALLOW_QUEUE_NS);
}

static void keep_steps(struct kp_window *window, const uint8_t *grades, enum timing least)
{
    size_t kept = 0;
    for (size_t i = 0; i < window->steps.count; i++)
        if (grades[i] >= least) {
            window->steps.items[i].opens_run |= i && grades[i - 1] < least;
            window->steps.items[kept++] = window->steps.items[i];
        }
    window->steps.count = kept;
}

/* A stall that a sample happens to catch would weigh far more in it than in the loop. */
static void drop_rare_outliers(struct kp_window *window)
{
    KP_SCRATCH(scratch);
    uint8_t *grades = KP_NEW(&scratch, uint8_t, window->steps.count);
    int64_t median = kp_median_length(&window->steps);
    size_t outliers = 0;
    for (size_t i = 0; i < window->steps.count; i++) {
        int64_t length = kp_step_length(&window->steps.items[i]);
        bool outlier =
            length / OUTLIER_FACTOR > median && length - median >= KP_SHORTEST_SILENCE_NS;
        grades[i] = outlier ? DISTURBED : TIMED;
        outliers += outlier;
    }
    if (outliers < FEWEST_OUTLIERS)
        keep_steps(window, grades, TIMED);
}

/* The timed steps of one of the recorder's windows, and how many of the loop's they stand for. */
struct share {
    size_t first, count;
    double stands_for;
};

static double mean_device_time(const struct kp_timeline *timeline, const struct kp_step *steps,
                               size_t count)
{
    double total = 0;
    for (const struct kp_step *step = steps; step < steps + count; step++)
        for (uint32_t i = step->first; i < step->end; i++)
            KP_EACH_OPERATION (at, timeline, &timeline->calls.items[i])
                total += (double)(timeline->operations.items[at].end -
                                  timeline->operations.items[at].start);
    return total / (double)count;
}

static int compare_coverage(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    return KP_ORDER((double)a->count * b->stands_for, (double)b->count * a->stands_for);
}

/* The first window is the longest, yet a kernel may have slowed down since. So where they differ,
 * each keeps as many of its last steps as its part of the loop calls for. estimate.h divides the
 * run up in the same way. */
static void even_out_windows(struct kp_window *window, const struct kp_timeline *timeline)
{
    KP_SCRATCH(scratch);
    KP_ARRAY(struct share) shares = {0};
    const struct kp_step *steps = window->steps.items;
    const struct kp_switch *change = timeline->switches.items,
                           *last_change = change + timeline->switches.count;
    double least = INFINITY, most = 0;
    int64_t from = window->extent.items[0].start;
    for (size_t first = 0, end = 0; first < window->steps.count; first = end) {
        while (change < last_change &&
               (change->level != KP_LEVEL_RESTING || change->start < steps[first].start))
            change++;
        int64_t timed = 0;
        do
            timed += kp_step_length(&steps[end++]);
        while (end < window->steps.count &&
               (change == last_change || steps[end].start < change->start));
        int64_t until = window->extent.items[window->extent.count - 1].end;
        if (end < window->steps.count)
            until = timeline->calls.items[steps[end].first].in_scheduled_window
                        ? steps[end].start - (steps[end].start - steps[end - 1].finish) / 2
                        : steps[end].start;
        double times_over = (double)KP_MAX(until - from, timed) / (double)KP_MAX(timed, 1);
        KP_PUSH_IN(&scratch, shares,
                   (struct share){first, end - first, fmax(times_over, 1) * (double)(end - first)});
        from = until;
        double device_ns = mean_device_time(timeline, &steps[first], end - first);
        least = fmin(least, device_ns);
        most = fmax(most, device_ns);
    }
    if (most <= least * largest_wavering)
        return;
    KP_SORT(shares, compare_coverage);
    const struct share *usual = &shares.items[(shares.count - 1) / 2];
    uint8_t *grades = KP_NEW(&scratch, uint8_t, window->steps.count);
    KP_EACH (share, shares) {
        double fair = ceil(share->stands_for * (double)usual->count / usual->stands_for);
        size_t kept = (size_t)fmin(fmax(fair, FEWEST_STEPS_OF_WINDOW), (double)share->count);
        memset(&grades[share->first + share->count - kept], TIMED, kept);
    }
    keep_steps(window, grades, TIMED);
}

static void find_percentiles(struct kp_window *window)
{
    kp_samples lengths = {0};
    KP_EACH (step, window->steps)
        KP_PUSH(lengths, kp_step_length(step));
    KP_EACH (step, window->resting)
        KP_PUSH(lengths, kp_step_length(step));
    window->p95 = kp_sample_of_rank(&lengths, (lengths.count * 95 - 1) / 100);
    window->p99 = kp_sample_of_rank(&lengths, (lengths.count * 99 - 1) / 100);
    free(lengths.items);
}

void kp_keep_timed_steps(struct kp_window *window, const struct kp_timeline *timeline,
                         struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    uint8_t *grades = KP_NEW(&scratch, uint8_t, window->steps.count);
    struct grader grader = {timeline, 0, 0};
    enum timing best = DISTURBED, worst = TIMED;
    for (size_t i = 0; i < window->steps.count; i++) {
        grades[i] = (uint8_t)grade(&grader, &window->steps.items[i]);
        best = KP_MAX(best, grades[i]);
        worst = KP_MIN(worst, grades[i]);
        if (grades[i] == RESTING)
            KP_PUSH(window->resting, window->steps.items[i]);
    }
    kp_pool_adopt(pool, window->resting.items);
    if (best >= OPENED) {
        size_t steady = window->steps.count;
        keep_steps(window, grades, best);
        window->sampled |=
            (timeline->windowed && worst < OPENED) || window->steps.count * 2 < steady;
    }
    bool has_rested = window->resting.count;
    if (best < OPENED || !host_keeps_pace(window, timeline))
        window->resting.count = 0;
    find_percentiles(window);
    if (best >= OPENED && timeline->windowed && has_rested)
        even_out_windows(window, timeline);
    if (window->sampled)
        drop_rare_outliers(window);
    window->between_windows = best == RESTING;
}

int64_t kp_median_step(const struct kp_window *window, const struct kp_step *steps, double factor)
{
    size_t resting = window->resting_weight;
    size_t timed = window->steps.count + window->resting.count - resting;
    if (window->includes_drain) {
        int64_t duration = 0;
        for (size_t i = 0; i < window->steps.count; i++)
            duration += kp_step_length(&steps[i]);
        return duration / (int64_t)KP_MAX(window->steps.count, 1);
    }
    kp_samples lengths = {0};
    for (size_t i = 0; i < timed; i++)
        KP_PUSH(lengths, kp_step_length(&steps[i * window->steps.count / timed]));
    for (size_t i = 0; i < resting; i++) {
        const struct kp_step *step = &window->resting.items[i * window->resting.count / resting];
        KP_PUSH(lengths, llround((double)kp_step_length(step) * factor));
    }
    double rank = ceil((0.5 + window->median_shift) * (double)lengths.count) - 1;
    int64_t median = kp_sample_of_rank(&lengths, (size_t)rank);
    free(lengths.items);
    return median;
}
