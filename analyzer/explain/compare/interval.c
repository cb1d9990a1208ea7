#include "analyzer/explain/compare/interval.h"

#include <math.h>

/* From one run of a program to the next, as standard deviations. A host that keeps its steps even
 * is less at the mercy of its neighbours. */
static const double host_noise = 0.10, even_host_noise = 0.05, device_noise = 0.015;

/* The variance of a logarithm, and its degrees of freedom. */
struct error {
    double variance, freedom;
};

/* A side's runs in the order of time, as fractions of their mean. */
struct series {
    struct kp_run *runs;
    size_t count;
};

static int by_time(const void *left, const void *right)
{
    return KP_ORDER(((const struct kp_run *)left)->began, ((const struct kp_run *)right)->began);
}

static struct series series_of(const struct kp_side *side, struct kp_pool *pool)
{
    struct series series = {KP_NEW(pool, struct kp_run, side->runs.count), side->runs.count};
    double mean = fmax(side->step_ns, 1);
    for (size_t i = 0; i < series.count; i++) {
        const struct kp_run *run = &side->runs.items[i];
        series.runs[i] = (struct kp_run){run->step_ns / mean, run->within / (mean * mean),
                                         run->host_ns / mean, run->began, .is_even = run->is_even};
    }
    kp_sort(series.runs, series.count, sizeof *series.runs, by_time);
    return series;
}

static bool are_identical(const struct kp_side *a, const struct kp_side *b)
{
    bool identical = a->runs.count == b->runs.count;
    for (size_t i = 0; identical && i < a->runs.count; i++)
        identical = a->runs.items[i].pid == b->runs.items[i].pid &&
                    a->runs.items[i].began == b->runs.items[i].began &&
                    a->runs.items[i].step_ns == b->runs.items[i].step_ns;
    return identical;
}

static enum kp_design design_of(const struct series *a, const struct series *b, bool independent)
{
    bool alternate = a->count == b->count;
    for (size_t i = 1; alternate && i < a->count; i++)
        alternate = KP_MAX(a->runs[i - 1].began, b->runs[i - 1].began) <
                    KP_MIN(a->runs[i].began, b->runs[i].began);
    if (KP_MIN(a->count, b->count) < KP_ENOUGH_RUNS || !independent)
        return KP_FEW_RUNS;
    if (alternate)
        return KP_INTERLEAVED;
    return a->runs[a->count - 1].began < b->runs[0].began ||
                   b->runs[b->count - 1].began < a->runs[0].began
               ? KP_IN_BLOCKS
               : KP_UNORDERED;
}

/* Drift that two neighbours share drops out of their difference. */
static struct error error_of_pairs(const struct series *a, const struct series *b)
{
    double squares = 0, count = (double)a->count;
    for (size_t i = 0; i < a->count; i++)
        squares += pow(a->runs[i].step_ns - b->runs[i].step_ns, 2);
    return (struct error){squares / (count * (count - 1)), count - 1};
}

/* What the first half of the runs differs from the second by: as much may lie between the sides. */
static double drift_of(const struct series *series)
{
    size_t half = series->count / 2;
    double drift = 0;
    for (size_t i = 0; i < half; i++)
        drift += series->runs[series->count - 1 - i].step_ns - series->runs[i].step_ns;
    return drift / (double)half;
}

/* The ranks of one job share their machine's moods, and so count as one run. */
static struct error error_of(const struct series *series, bool ranks, enum kp_design design)
{
    double count = (double)series->count, squares = 0, usual = 0;
    for (size_t i = 0; i < series->count; i++) {
        const struct kp_run *run = &series->runs[i];
        squares += pow(run->step_ns - 1, 2);
        usual += fmax(pow((run->is_even ? even_host_noise : host_noise) * run->host_ns, 2) +
                          pow(device_noise * (run->step_ns - run->host_ns), 2),
                      run->within);
    }
    double seen = count > 1 ? squares / (count - 1) : 0;
    if (series->count < KP_ENOUGH_RUNS || ranks)
        return (struct error){fmax(seen, usual / count) / (ranks ? 1 : count), INFINITY};
    double drift = design == KP_IN_BLOCKS ? drift_of(series) : 0;
    return (struct error){seen / count + drift * drift, count - 1};
}

/* By Welch and Satterthwaite. */
static struct error sum_of(struct error a, struct error b)
{
    double doubt = a.variance * a.variance / a.freedom + b.variance * b.variance / b.freedom;
    double variance = a.variance + b.variance;
    return (struct error){variance, doubt > 0 ? variance * variance / doubt : INFINITY};
}

/* Student's 97.5% point, as a series that is within 0.4% from four degrees of freedom on. */
static double student(double freedom)
{
    return 1.96 + 2.3723 / freedom + 2.8225 / pow(freedom, 2) + 2.5558 / pow(freedom, 3);
}

struct kp_interval kp_find_interval(const struct kp_side *reference, const struct kp_side *subject)
{
    if (are_identical(reference, subject))
        return (struct kp_interval){1, 1, 1, KP_IDENTICAL};
    KP_SCRATCH(scratch);
    struct series a = series_of(reference, &scratch), b = series_of(subject, &scratch);
    double ratio = fmax(subject->step_ns, 1) / fmax(reference->step_ns, 1);
    enum kp_design design = design_of(&a, &b, !reference->has_ranks && !subject->has_ranks);
    struct error error = design == KP_INTERLEAVED
                             ? error_of_pairs(&a, &b)
                             : sum_of(error_of(&a, reference->has_ranks, design),
                                      error_of(&b, subject->has_ranks, design));
    double margin = exp(student(error.freedom) * sqrt(error.variance));
    return (struct kp_interval){ratio, ratio / margin, ratio * margin, design};
}
