#include "analyzer/cmd/calibrate/race.h"

#include "analyzer/cmd/calibrate/experiments.h"
#include "analyzer/cmd/programs/process.h"
#include "analyzer/load/kpt.h"
#include "analyzer/util/files.h"
#include "analyzer/util/spread.h"

#include <sched.h>
#include <string.h>

enum {
    ROUNDS = 60,
    ANSWER_LIMIT_SECONDS = 30
};

enum role {
    BARE,
    TIMED,
    WORKERS
};

struct race {
    struct kp_process workers[WORKERS];
    const char *problem; /* the first one, after which no worker is awaited */
    struct kp_pool *pool;
};

/* Medians for each experiment: the bare worker's time, and what recording added to it. */
struct results {
    int64_t bare[KP_EXPERIMENTS], added[KP_EXPERIMENTS];
};

static void start(struct race *race, enum role role, const char *directory)
{
    const char *const argv[] = {"/proc/self/exe", "calibrate", "--" KP_WORKER_OPTION, NULL};
    const char *const settings[] = {KP_OWN_RECORDING, "LD_PRELOAD", "KPROBE_MODE=full", NULL};
    kp_start_process(&race->workers[role], argv,
                     (struct kp_process_options){role == BARE ? NULL : directory, settings,
                                                 ANSWER_LIMIT_SECONDS});
}

/* What follows the word in the worker's answer; "" once there is a problem. */
static const char *await(struct race *race, enum role role, const char *word)
{
    while (!race->problem) {
        const char *line = kp_read_line(&race->workers[role]), *text;
        if (!line)
            race->problem =
                kp_format(race->pool, "a worker gave no answer; %s",
                          kp_end_process(&race->workers[role], race->pool) ?: "it ended");
        else if ((text = kp_answer_in(line, "@fail")))
            race->problem = kp_format(race->pool, "%s", text);
        else if ((text = kp_answer_in(line, word)))
            return text;
    }
    return "";
}

static int64_t take_turn(struct race *race, enum role role, int experiment)
{
    kp_write_line(&race->workers[role], kp_format(race->pool, "%d\n", experiment));
    return strtoll(await(race, role, "@took"), NULL, 10);
}

static void run_rounds(struct race *race, struct results *results)
{
    int core = sched_getcpu();
    for (enum role role = BARE; role < WORKERS; role++)
        kp_pin_process(&race->workers[role], core);

    kp_samples bare[KP_EXPERIMENTS] = {0}, added[KP_EXPERIMENTS] = {0};
    for (int round = 0; round < ROUNDS; round++)
        for (int experiment = 0; experiment < KP_EXPERIMENTS; experiment++) {
            int64_t times[WORKERS] = {0};
            for (int turn = round; turn < round + WORKERS && !race->problem; turn++)
                times[turn % WORKERS] = take_turn(race, turn % WORKERS, experiment);
            KP_PUSH(bare[experiment], times[BARE]);
            KP_PUSH(added[experiment], times[TIMED] - times[BARE]);
        }
    for (int experiment = 0; experiment < KP_EXPERIMENTS; experiment++) {
        results->bare[experiment] = kp_median_of(&bare[experiment]);
        results->added[experiment] = kp_median_of(&added[experiment]);
    }
}

/* The brief kernel's duration as a trace gives it, or KP_UNKNOWN. Removes the trace. */
static int64_t take_brief_duration(const char *directory, struct kp_pool *pool)
{
    kp_samples durations = {0};
    kp_paths traces = kp_traces_in(directory, pool);
    KP_EACH (path, traces) {
        KP_CLEANUP(kp_timeline_deinit) struct kp_timeline timeline;
        kp_timeline_init(&timeline, *path);
        const char *brief = kp_intern(&timeline, KP_BRIEF_KERNEL);
        if (!kp_load_kpt(&timeline, &(struct kp_kpt_tail){0}))
            KP_EACH (operation, timeline.operations)
                if (timeline.shapes.items[operation->shape].name == brief &&
                    !(operation->flags & KP_IN_GRAPH))
                    KP_PUSH(durations, operation->end - operation->start);
    }
    kp_remove_traces(directory);
    return kp_median_of(&durations);
}

static void derive_costs(int64_t *ns, const struct results *results, int64_t brief)
{
    const int64_t *bare = results->bare, *added = results->added;
    int64_t record = added[KP_TIME_QUERY];
    ns[KP_COST_LAUNCH] = bare[KP_TIME_LAUNCH];
    ns[KP_COST_SYNC] = bare[KP_TIME_SYNC];
    ns[KP_COST_ROUND_TRIP] = bare[KP_TIME_ROUND_TRIP];

    ns[KP_COST_GRAPH_LAUNCH] = bare[KP_TIME_GRAPH_LAUNCH];
    ns[KP_COST_UPLOAD] = bare[KP_TIME_UPLOAD];
    ns[KP_COST_DOWNLOAD] = bare[KP_TIME_DOWNLOAD];
    ns[KP_COST_PROBE_RECORD] = record;
    if (brief != KP_UNKNOWN) {
        ns[KP_COST_KERNEL_GAP] = bare[KP_TIME_QUEUED_KERNEL] - brief;
        ns[KP_COST_GRAPH_GAP] = bare[KP_TIME_GRAPH_KERNEL] - brief;
        ns[KP_COST_PROBE_CALLBACK] = added[KP_TIME_POLL] - record;
        ns[KP_COST_PROBE_LAUNCH] = added[KP_TIME_LAUNCH] - record;
        ns[KP_COST_PROBE_COPY] = added[KP_TIME_WRITE] - record;
        ns[KP_COST_PROBE_READ] = added[KP_TIME_READ] - record;
        ns[KP_COST_PROBE_SYNC] = added[KP_TIME_SYNC] - record;
        ns[KP_COST_PROBE_ROUND_TRIP] = added[KP_TIME_ROUND_TRIP] - record;
        ns[KP_COST_PROBE_KERNEL_GAP] = added[KP_TIME_QUEUED_KERNEL];
        ns[KP_COST_PROBE_GRAPH_NODE] = added[KP_TIME_GRAPH_LAUNCH] / KP_GRAPH_NODES;
        ns[KP_COST_PROBE_GRAPH_GAP] = added[KP_TIME_GRAPH_KERNEL];
    }
    for (int cost = 0; cost < KP_COST_COUNT; cost++)
        if (ns[cost] != KP_UNKNOWN)
            ns[cost] = KP_MAX(ns[cost], 0);
}

const char *kp_run_race(struct kp_calibration *calibration, struct kp_pool *pool)
{
    const char *directory;
    struct race race = {.problem = kp_make_directory(&directory, NULL, "calibrate", pool),
                        .pool = pool};
    if (race.problem)
        return race.problem;
    for (enum role role = BARE; role < WORKERS; role++)
        start(&race, role, directory);
    for (enum role role = BARE; role < WORKERS; role++)
        calibration->device = kp_format(pool, "%s", await(&race, role, "@device"));
    struct results results;
    run_rounds(&race, &results);
    for (enum role role = BARE; role < WORKERS; role++)
        kp_end_process(&race.workers[role], pool);
    int64_t brief = take_brief_duration(directory, pool);

    for (int cost = 0; cost < KP_COST_COUNT; cost++)
        calibration->ns[cost] = KP_UNKNOWN;
    if (!race.problem)
        derive_costs(calibration->ns, &results, brief);
    return race.problem;
}
