#include "analyzer/cmd/reference/race.h"

#include "analyzer/cmd/command.h"
#include "analyzer/cmd/reference/contestant.h"
#include "analyzer/cmd/reference/traces.h"
#include "analyzer/frameworks/ownership.h"
#include "analyzer/load/kpt.h"
#include "analyzer/load/symbols.h"
#include "analyzer/util/text.h"

#include <sched.h>
#include <string.h>

/* The host's speed drifts within a second, so turns must be much shorter than that. */
static const int64_t turn_ns = 4000000;
/* Long enough for the samples of stacks to split a step by function. */
static const int64_t recorded_turn_ns = 1000000000;

enum {
    FEWEST_ROUNDS = 3,
    MOST_ROUNDS = 100,
    MOST_RECORDED_STEPS = 5000,
    STEPS_PER_WARM_UP = 10,
    TURNS_IN_SLOW_STEP = 10 /* beside such a step, a cold start is lost in the noise */
};

typedef KP_ARRAY(struct kp_runner) runners;

static runners runners_of(struct kp_league *league, bool gpu_only, struct kp_pool *pool)
{
    runners all = {0};
    KP_EACH (entrant, league->entrants)
        if (entrant->outcome == KP_RAN && !(gpu_only && entrant->on_cpu))
            KP_PUSH(all, (struct kp_runner){league, entrant});
    kp_pool_adopt(pool, all.items);
    return all;
}

/* Cores differ in speed, so all that launch take their turns on one. */
static void pin(const runners *all)
{
    int core = sched_getcpu();
    KP_EACH (runner, *all)
        if (!runner->entrant->on_cpu)
            kp_pin_process(&runner->process, core);
}

static void stop(const runners *all)
{
    KP_EACH (runner, *all)
        kp_end_input(&runner->process);
    KP_EACH (runner, *all)
        kp_stop_runner(runner);
}

/* After a switch of process, the first steps find the GPU and the caches in another's hands. */
static int64_t take_turn(struct kp_runner *runner, int64_t step_ns, int64_t length)
{
    int64_t steps = KP_MAX(length / step_ns, 1);
    return kp_take_turn(
        runner, step_ns > TURNS_IN_SLOW_STEP * turn_ns ? 0 : 1 + steps / STEPS_PER_WARM_UP, steps);
}

static void time_turns(struct kp_league *league, const struct kp_catalog *catalog, double limit)
{
    KP_SCRATCH(scratch);
    runners all = runners_of(league, false, &scratch);
    KP_EACH (runner, all)
        kp_start_runner(runner, catalog, NULL);
    KP_EACH (runner, all)
        kp_await_set_up(runner);
    /* One at a time, since these are timed too. */
    KP_EACH (runner, all) {
        kp_begin_first_step(runner);
        kp_await_first_step(runner);
        runner->entrant->first_step_ns = runner->first_step_ns;
    }
    pin(&all);

    int64_t *latest = KP_NEW(&scratch, int64_t, all.count);
    for (size_t i = 0; i < all.count; i++)
        latest[i] = kp_take_turn(&all.items[i], 0, 1);
    double end = kp_now_ns() + limit * 1e9;
    for (size_t round = 0; round < FEWEST_ROUNDS || (round < MOST_ROUNDS && kp_now_ns() < end);
         round++)
        for (size_t turn = 0; turn < all.count; turn++) {
            size_t i = (round + turn) % all.count;
            if (latest[i] != KP_UNKNOWN)
                latest[i] = take_turn(&all.items[i], latest[i], turn_ns);
            if (latest[i] != KP_UNKNOWN)
                KP_PUSH(all.items[i].entrant->turns, latest[i]);
        }
    stop(&all);
}

/* The turn's times are on the trace's own clock, so its steps need not be looked for. */
static const char *explain_turn(const struct kp_runner *runner, const char *path, int64_t steps)
{
    KP_CLEANUP(kp_close_trace) struct kp_trace trace = {0};
    kp_timeline_init(&trace.timeline, path);
    const char *problem = kp_load_kpt(&trace.timeline, &(struct kp_kpt_tail){0});
    if (problem)
        return kp_format(&runner->league->pool, "%s", problem);
    kp_resolve_symbols(&trace.timeline, kp_find_own_modules(&trace.timeline, &trace.timeline.pool));
    const char *name = kp_intern(&trace.timeline, "kprobe's turn");
    KP_PUSH(trace.timeline.ranges,
            (struct kp_span){runner->turn[0], runner->turn[1], .name = name});
    if (!kp_analyze(&trace.analysis, &trace.timeline, &(struct kp_window_choice){true, name}) ||
        !trace.analysis.explanation.window.steps.count)
        return "its steps make no call to the GPU";
    kp_add_run(&runner->entrant->side, &trace.analysis, (size_t)steps);
    return NULL;
}

static void explain(const struct kp_runner *runner, const char *directory, int64_t steps,
                    const char *keep)
{
    struct kp_league *league = runner->league;
    struct kp_entrant *entrant = runner->entrant;
    const char *path = kp_largest_trace(directory, &league->pool);
    const char *problem = entrant->outcome != KP_RAN ? entrant->summary
                          : path                     ? explain_turn(runner, path, steps)
                                 : "it left no trace, and may have run on the CPU";
    if (problem)
        KP_WARN(&league->warnings, &league->pool, "not-explained",
                "%s was timed but could not be recorded: %s", entrant->label, problem);
    if (!keep)
        kp_remove_traces(directory);
}

static void record_turns(struct kp_league *league, const struct kp_catalog *catalog,
                         const char *root, const char *keep)
{
    KP_SCRATCH(scratch);
    runners all = runners_of(league, true, &scratch);
    struct {
        const char *directory, *summary;
        int64_t steps;
    } *records = kp_pool_zeroed(&scratch, all.count, sizeof *records);
    for (size_t i = 0; i < all.count; i++) {
        records[i].summary = all.items[i].entrant->summary;
        records[i].directory = kp_format(&scratch, "%s/%s", root, all.items[i].entrant->label);
        kp_start_runner(&all.items[i], catalog, records[i].directory);
        kp_begin_first_step(&all.items[i]);
    }
    KP_EACH (runner, all)
        kp_await_first_step(runner);
    pin(&all);
    for (size_t i = 0; i < all.count; i++) {
        const kp_samples *turns = &all.items[i].entrant->turns;
        int64_t step_ns = turns->items[turns->count - 1];
        records[i].steps = KP_MIN(KP_MAX(recorded_turn_ns / step_ns, 1), MOST_RECORDED_STEPS);
        take_turn(&all.items[i], step_ns, records[i].steps * step_ns);
    }
    stop(&all);
    for (size_t i = 0; i < all.count; i++) {
        explain(&all.items[i], records[i].directory, records[i].steps, keep);
        all.items[i].entrant->outcome = KP_RAN;
        all.items[i].entrant->summary = records[i].summary;
    }
}

void kp_race(struct kp_league *league, const struct kp_catalog *catalog,
             const struct kp_race_options *options)
{
    KP_SCRATCH(scratch);
    /* Even when interrupted, the first run must give each entrant its turns or another outcome. */
    for (int run = 1; run == 1 || (run <= options->runs && !kp_interrupted); run++) {
        if (!options->quiet)
            kp_note("timing %s%s", kp_quantity(&scratch, league->entrants.count, "contestant"),
                    options->runs > 1 ? kp_format(&scratch, ", run %d of %d", run, options->runs)
                                      : "");
        time_turns(league, catalog, options->seconds);
    }
    size_t to_record =
        options->record && !kp_interrupted ? runners_of(league, true, &scratch).count : 0;
    const char *root =
        to_record ? kp_make_trace_directory(options->keep, league->workload, &scratch) : NULL;
    if (root) {
        if (!options->quiet)
            kp_note("recording %s", kp_quantity(&scratch, to_record, "contestant"));
        record_turns(league, catalog, root, options->keep);
        if (options->keep)
            kp_note("the traces are in %s", root);
        else
            kp_remove_traces(root);
    }
    kp_rank_league(league);
}
