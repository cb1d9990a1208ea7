#include "analyzer/cmd/reference/sweeps.h"

#include "analyzer/cmd/command.h"
#include "analyzer/cmd/programs/process.h"
#include "analyzer/cmd/reference/race.h"

#include <math.h>
#include <string.h>

/* Each series is run at each value, and neighbouring values differ by far more than the noise. */
static const double point_seconds = 0.3;

void kp_announce_value(const struct kp_sweep *sweep, const struct kp_value *value)
{
    kp_note("%s %s (%td of %zu)", sweep->over_blocks ? "block" : "size", value->text,
            value - sweep->values.items + 1, sweep->values.count);
}

struct kp_point kp_absent_point(enum kp_outcome outcome, const char *reason)
{
    return (struct kp_point){outcome, reason, KP_UNKNOWN, KP_UNKNOWN, NAN};
}

static bool is_skipped(const struct kp_series *series)
{
    return series->points.count && series->points.items[0].outcome == KP_SKIPPED;
}

/* The series whose overhead is measured: the reference, or the next that this machine can run. */
static size_t lead_of(const struct kp_sweep *sweep)
{
    for (size_t i = 0; i < sweep->series.count; i++)
        if (!is_skipped(&sweep->series.items[i]) && !sweep->series.items[i].on_cpu)
            return i;
    return 0;
}

/* Alone, since at large sizes the machine may not hold two at once. */
static struct kp_point run_alone(struct kp_sweep *sweep, const struct kp_catalog *catalog,
                                 const struct kp_league *entered, size_t index)
{
    KP_CLEANUP(kp_league_deinit)
    struct kp_league league = {.workload = entered->workload, .setting = entered->setting};
    const struct kp_entrant *entrant = KP_PUSH(league.entrants, entered->entrants.items[index]);
    kp_race(&league, catalog,
            &(struct kp_race_options){1, point_seconds, .record = index == lead_of(sweep),
                                      .quiet = true});
    if (entrant->outcome != KP_RAN)
        return kp_absent_point(entrant->outcome, kp_format(&sweep->pool, "%s", entrant->summary));
    sweep->series.items[index].on_cpu = entrant->on_cpu;
    if (!sweep->device && league.device)
        sweep->device = kp_format(&sweep->pool, "%s", league.device);
    return (struct kp_point){KP_RAN, NULL, entrant->step_ns, entrant->first_step_ns,
                             kp_overhead_of(&entrant->side)};
}

static bool enter_at(struct kp_league *league, const struct kp_sweep *sweep,
                     const struct kp_catalog *catalog, const struct kp_workload_entry *workload,
                     struct kp_choices choices, const struct kp_value *value)
{
    *(sweep->over_blocks ? &choices.block : &choices.size) = value->text;
    return kp_enter_league(league, catalog, workload, &choices);
}

/* Every value is tried for faults before any is run. */
static bool name_series(struct kp_sweep *sweep, const struct kp_catalog *catalog,
                        const struct kp_workload_entry *workload, const struct kp_choices *choices)
{
    struct kp_pool *pool = &sweep->pool;
    KP_EACH (value, sweep->values) {
        KP_CLEANUP(kp_league_deinit) struct kp_league league = {0};
        if (!enter_at(&league, sweep, catalog, workload, *choices, value))
            return false;
        if (sweep->series.count)
            continue;
        const char *size = choices->size ? choices->size : workload->size;
        sweep->subject = kp_format(pool, "%s · %s%s%s · step: %s", workload->name,
                                   sweep->over_blocks ? size : "", sweep->over_blocks ? " " : "",
                                   league.setting.type, league.setting.step->meaning);
        KP_EACH (entrant, league.entrants)
            KP_PUSH(sweep->series,
                    (struct kp_series){kp_format(pool, "%s", entrant->label),
                                       .transfers = strpbrk(entrant->setting.step->actions, "ur")});
    }
    return true;
}

static void run_all(struct kp_sweep *sweep, const struct kp_catalog *catalog,
                    const struct kp_workload_entry *workload, const struct kp_choices *choices)
{
    KP_EACH (value, sweep->values) {
        kp_announce_value(sweep, value);
        KP_CLEANUP(kp_league_deinit) struct kp_league league = {0};
        enter_at(&league, sweep, catalog, workload, *choices, value);
        KP_EACH (series, sweep->series) {
            /* What the machine lacks at one value, it lacks at all. */
            struct kp_point point =
                is_skipped(series)
                    ? series->points.items[0]
                    : run_alone(sweep, catalog, &league, (size_t)(series - sweep->series.items));
            if (kp_interrupted)
                return;
            KP_PUSH(series->points, point);
        }
    }
}

bool kp_sweep_reference(struct kp_sweep *sweep, const struct kp_catalog *catalog,
                        const struct kp_workload_entry *workload, struct kp_choices choices)
{
    if (!choices.with)
        choices.with = *workload->baselines && !sweep->over_blocks
                           ? kp_format(&sweep->pool, "%s:step=transfer,%s", workload->reference,
                                       workload->baselines)
                           : "";
    if (!name_series(sweep, catalog, workload, &choices))
        return false;
    run_all(sweep, catalog, workload, &choices);
    struct kp_series *series = sweep->series.items, lead = series[lead_of(sweep)];
    series[lead_of(sweep)] = series[0];
    series[0] = lead;
    return true;
}
