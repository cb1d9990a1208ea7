#include "analyzer/calibrate/race.h"

#include "analyzer/calibrate/experiments.h"
#include "analyzer/load/kpt.h"
#include "analyzer/util/files.h"
#include "analyzer/util/spread.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUNDS = 60,
    ANSWER_LIMIT_SECONDS = 30
};

enum role {
    BARE,
    TIMED,
    RESTING, /* auto mode between its windows */
    WORKERS
};

struct worker {
    pid_t pid;
    FILE *channel;
    char answer[256];
};

/* Medians for each experiment: the bare worker's time, and what each role added to it. */
struct results {
    int64_t bare[KP_EXPERIMENTS], added[WORKERS][KP_EXPERIMENTS];
};

static bool start(struct worker *worker, enum role role, void (*preload)(void),
                  const char *directory)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    worker->pid = fork();
    if (worker->pid == 0) {
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        unsetenv("LD_PRELOAD");
        unsetenv("KPROBE_MANIFEST");
        unsetenv("KPROBE_DELAY");
        unsetenv("KPROBE_DURATION");
        unsetenv("KPROBE_PROFILER_API");
        setenv("KPROBE_MODE", role == TIMED ? "full" : "auto", 1);
        setenv("KPROBE_TIMED_PERCENT", "0", 1);
        setenv("KPROBE_OUTPUT", directory, 1);
        if (role != BARE)
            preload();
        execl("/proc/self/exe", "kprobe", "calibrate", "--" KP_WORKER_OPTION, NULL);
        _exit(1);
    }
    close(ends[1]);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ANSWER_LIMIT_SECONDS, 0},
               sizeof(struct timeval));
    worker->channel = kp_checked(fdopen(ends[0], "r"));
    return worker->pid > 0;
}

static void stop(struct worker *worker, bool failed)
{
    if (worker->channel)
        fclose(worker->channel);
    if (worker->pid > 0 && failed)
        kill(worker->pid, SIGKILL);
    if (worker->pid > 0)
        waitpid(worker->pid, NULL, 0);
}

/* Returns NULL, or why the worker gave no answer. */
static const char *await(struct worker *worker)
{
    if (!fgets(worker->answer, sizeof worker->answer, worker->channel))
        return "a worker process ended or stopped answering";
    *strchrnul(worker->answer, '\n') = 0;
    return *worker->answer == KP_WORKER_FAILED ? worker->answer + 1 : NULL;
}

static const char *take_turn(struct worker *worker, int experiment, int64_t *nanoseconds)
{
    char request[16];
    int size = snprintf(request, sizeof request, "%d\n", experiment);
    send(fileno(worker->channel), request, (size_t)size, MSG_NOSIGNAL);
    const char *problem = await(worker);
    *nanoseconds = strtoll(worker->answer, NULL, 10);
    return problem;
}

static const char *race(struct worker workers[WORKERS], struct results *results)
{
    /* Only the main threads: the recorder's own must stay free to run elsewhere. */
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(KP_MAX(sched_getcpu(), 0), &core);
    for (int i = 0; i < WORKERS; i++)
        sched_setaffinity(workers[i].pid, sizeof core, &core);

    const char *problem = NULL;
    kp_samples bare[KP_EXPERIMENTS] = {0}, added[WORKERS][KP_EXPERIMENTS] = {0};
    for (int round = 0; round < ROUNDS && !problem; round++)
        for (int experiment = 0; experiment < KP_EXPERIMENTS && !problem; experiment++) {
            int64_t times[WORKERS] = {0};
            for (int turn = round; turn < round + WORKERS && !problem; turn++)
                problem = take_turn(&workers[turn % WORKERS], experiment, &times[turn % WORKERS]);
            KP_PUSH(bare[experiment], times[BARE]);
            for (int role = TIMED; role < WORKERS; role++)
                KP_PUSH(added[role][experiment], times[role] - times[BARE]);
        }
    for (int experiment = 0; experiment < KP_EXPERIMENTS; experiment++) {
        results->bare[experiment] = kp_spread_of(&bare[experiment]).median;
        for (int role = TIMED; role < WORKERS; role++)
            results->added[role][experiment] = kp_spread_of(&added[role][experiment]).median;
    }
    return problem;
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
    return kp_spread_of(&durations).median;
}

static void derive_costs(int64_t *ns, const struct results *results, int64_t brief)
{
    const int64_t *bare = results->bare, *added = results->added[TIMED];
    const int64_t *resting = results->added[RESTING];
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
        ns[KP_COST_RESTING_LAUNCH] = resting[KP_TIME_LAUNCH] - record;
        ns[KP_COST_RESTING_COPY] = resting[KP_TIME_WRITE] - record;
        ns[KP_COST_RESTING_READ] = resting[KP_TIME_READ] - record;
        ns[KP_COST_RESTING_ROUND_TRIP] = resting[KP_TIME_ROUND_TRIP] - record;
        ns[KP_COST_WHOLE_GRAPH_LAUNCH] = resting[KP_TIME_GRAPH_LAUNCH] - record;
        ns[KP_COST_WHOLE_GRAPH_GAP] = resting[KP_TIME_GRAPH_KERNEL] * KP_GRAPH_NODES;
    }
    for (int cost = 0; cost < KP_COST_COUNT; cost++)
        if (ns[cost] != KP_UNKNOWN)
            ns[cost] = KP_MAX(ns[cost], 0);
}

const char *kp_run_race(struct kp_calibration *calibration, void (*preload)(void),
                        struct kp_pool *pool)
{
    char *directory = kp_format(pool, "%s/kprobe-calibrate-XXXXXX", kp_temporary_directory());
    if (!mkdtemp(directory))
        return kp_format(pool, "cannot create %s: %s", directory, strerror(errno));

    struct worker *workers = KP_NEW(pool, struct worker, WORKERS);
    const char *problem = NULL;
    for (enum role role = BARE; role < WORKERS && !problem; role++)
        if (!start(&workers[role], role, preload, directory))
            problem = "cannot start a worker process";
    for (int i = 0; i < WORKERS && !problem; i++)
        problem = await(&workers[i]);
    calibration->device = kp_format(pool, "%s", workers[BARE].answer);

    struct results results;
    if (!problem)
        problem = race(workers, &results);
    for (int i = 0; i < WORKERS; i++)
        stop(&workers[i], problem);
    int64_t brief = take_brief_duration(directory, pool);

    for (int cost = 0; cost < KP_COST_COUNT; cost++)
        calibration->ns[cost] = KP_UNKNOWN;
    if (!problem)
        derive_costs(calibration->ns, &results, brief);
    return problem;
}
