#include "analyzer/explain/compare/sweep.h"

#include <math.h>

/* It keeps the logarithm of the odds finite. */
static const double least_share = 0.01;

/* `leads` has a logarithm for each value: positive where the thing holds, NaN where unknown. */
static struct kp_crossing cross(const kp_values *values, const double *leads)
{
    const struct kp_value *items = values->items;
    struct kp_crossing crossing = {KP_NOT_MEASURED, NULL, NULL, NAN};
    size_t first = SIZE_MAX, previous = SIZE_MAX;
    for (size_t i = 0; i < values->count; i++) {
        if (isnan(leads[i]))
            continue;
        first = KP_MIN(first, i);
        if (leads[i] <= 0) {
            crossing = (struct kp_crossing){KP_NEVER, &items[first], &items[i], NAN};
        } else if (crossing.kind == KP_NEVER) {
            double along = leads[previous] / (leads[previous] - leads[i]);
            double low = items[previous].position;
            crossing = (struct kp_crossing){KP_BETWEEN, &items[previous], &items[i],
                                            low * pow(items[i].position / low, along)};
        } else if (crossing.kind != KP_BETWEEN) {
            crossing = (struct kp_crossing){KP_ALWAYS, &items[first], &items[i], NAN};
        }
        previous = i;
    }
    return crossing;
}

double kp_time_at(const struct kp_series *series, size_t index, bool first_step)
{
    const struct kp_point *point = kp_point_at(series, index);
    int64_t ns = !point ? KP_UNKNOWN : first_step ? point->first_step_ns : point->step_ns;
    return ns > 0 ? (double)ns : NAN;
}

static struct kp_crossing cross_cpu(const struct kp_sweep *sweep, const struct kp_series *series,
                                    bool first_step)
{
    KP_SCRATCH(scratch);
    double *leads = KP_NEW(&scratch, double, sweep->values.count);
    for (size_t i = 0; i < sweep->values.count; i++) {
        double best = NAN;
        KP_EACH (baseline, sweep->series)
            if (baseline->on_cpu)
                best = fmin(best, kp_time_at(baseline, i, first_step));
        leads[i] = log(best / kp_time_at(series, i, first_step));
    }
    return cross(&sweep->values, leads);
}

static struct kp_crossing cross_overhead(const struct kp_sweep *sweep)
{
    KP_SCRATCH(scratch);
    double *leads = KP_NEW(&scratch, double, sweep->values.count);
    for (size_t i = 0; i < sweep->values.count; i++) {
        const struct kp_point *point = kp_point_at(&sweep->series.items[0], i);
        leads[i] = NAN;
        if (point && !isnan(point->overhead)) {
            double overhead = fmin(fmax(point->overhead, least_share), 1 - least_share);
            leads[i] = log((1 - overhead) / overhead);
        }
    }
    return cross(&sweep->values, leads);
}

void kp_find_crossings(struct kp_sweep *sweep)
{
    KP_EACH (series, sweep->series) {
        double best = INFINITY;
        for (size_t i = 0; i < sweep->values.count; i++)
            if (kp_time_at(series, i, false) < best) {
                best = kp_time_at(series, i, false);
                series->fastest = &sweep->values.items[i];
            }
        if (!series->on_cpu && !sweep->over_blocks) {
            series->beats_cpu = cross_cpu(sweep, series, false);
            series->first_step_beats_cpu = cross_cpu(sweep, series, true);
        }
    }
    if (!sweep->over_blocks)
        sweep->work_dominates = cross_overhead(sweep);
}

void kp_sweep_deinit(struct kp_sweep *sweep)
{
    KP_EACH (series, sweep->series)
        free(series->points.items);
    free(sweep->series.items);
    free(sweep->values.items);
    kp_pool_deinit(&sweep->pool);
}
