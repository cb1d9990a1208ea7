/* Makes real recordings and reads them, so that what is said is what the recorder does. */
#include "analyzer/cmd/command.h"
#include "analyzer/cmd/doctor/checkup.h"
#include "analyzer/cmd/doctor/cuda.h"
#include "analyzer/cmd/open.h"
#include "analyzer/cmd/programs/process.h"
#include "analyzer/util/files.h"

#include <string.h>
#include <sys/wait.h>

enum {
    TRIAL_SECONDS = 60
};

/* What one trial showed. Strings are NULL for what it did not. */
struct trial {
    bool started;
    const char *failure;
    const char *cupti, *cupti_problem;
    const char *python, *python_problem;
    bool calibrated;
};

static const char *copy(struct kp_pool *pool, const char *text)
{
    return text ? kp_format(pool, "%s", text) : NULL;
}

static void read_trial(struct trial *trial, const char *path, struct kp_pool *pool)
{
    KP_CLEANUP(kp_close_trace) struct kp_trace trace;
    if (kp_open_trace(&trace, path, &(struct kp_open_options){0}) != KP_EXIT_DONE)
        return;
    const struct kp_timeline *timeline = &trace.timeline;
    const char *cupti = kp_property(timeline, "cupti_path"),
               *source = kp_property(timeline, "cupti_source");
    trial->failure = NULL;
    trial->python = copy(pool, kp_property(timeline, "python"));
    trial->calibrated =
        trace.analysis.explanation.costs.source[KP_COST_ROUND_TRIP] != KP_FROM_DEFAULT;
    const char *file = cupti && source ? kp_pool_adopt(pool, realpath(cupti, NULL)) : NULL;
    if (file && timeline->operations.count)
        trial->cupti = kp_format(pool, "times the device; found through %s:\n%s", source, file);
    else
        trial->cupti_problem =
            "it loads, but timed nothing on the device; name another in KPROBE_CUPTI";
    KP_EACH (warning, timeline->warnings) {
        if (strcmp(warning->kind, "no-device-times") == 0)
            trial->cupti_problem = copy(pool, warning->message);
        if (strcmp(warning->kind, "no-python-lines") == 0)
            trial->python_problem = copy(pool, warning->message);
    }
}

static struct trial try(const struct kp_checkup *checkup, const char *const *program)
{
    struct kp_pool *pool = checkup->pool;
    const char *directory, *problem = kp_make_directory(&directory, NULL, "doctor", pool);
    if (problem)
        return (struct trial){true, kp_format(pool, "%s. Set TMPDIR", problem)};
    const char *const settings[] = {KP_OWN_RECORDING, "KPROBE_MODE=full", NULL};
    struct kp_process process;
    kp_start_process(&process, program,
                     (struct kp_process_options){directory, settings, TRIAL_SECONDS});
    bool failed = kp_end_process(&process, pool);
    struct trial trial = {
        !kp_could_not_run(&process),
        "left no trace. Record a program of your own to see the recorder's message"};

    kp_paths traces = kp_traces_in(directory, pool);
    KP_EACH (path, traces)
        read_trial(&trial, *path, pool);
    kp_remove_traces(directory);
    if (process.timed_out)
        trial.failure = "did not end. See whether nvidia-smi answers, and try KPROBE_MODE=host";
    else if (WIFSIGNALED(process.wait_status))
        trial.failure =
            kp_format(pool, "ended with the signal '%s'. Try KPROBE_MODE=host, and report it",
                      strsignal(WTERMSIG(process.wait_status)));
    else if (failed)
        trial.failure =
            "could not use the first GPU. See whether another program holds it or its memory";
    return trial;
}

static void tell_of_cupti(struct kp_checkup *checkup, const struct trial *trial, const char *whose,
                          enum kp_health if_missing)
{
    if (trial->failure)
        kp_diagnose(checkup, KP_PROBLEM, "recording", "a trial %s.", trial->failure);
    else if (trial->cupti)
        kp_diagnose(checkup, KP_OK, "CUPTI", "%s%s", whose, trial->cupti);
    else
        kp_diagnose(checkup, if_missing, "CUPTI", "%s%s.", whose, trial->cupti_problem);
}

static struct trial try_python(const struct kp_checkup *checkup, const char *python)
{
    return try(checkup, (const char *[]){python, "-c", kp_trial_script, NULL});
}

static void tell_of_python(struct kp_checkup *checkup, const struct trial *trial,
                           const char *python, bool chosen)
{
    if (!trial->started)
        kp_diagnose(checkup, chosen ? KP_PROBLEM : KP_NOTE, "Python",
                    "cannot run %s. Name an interpreter with --python.", python);
    else if (trial->python_problem)
        kp_diagnose(checkup, KP_NOTE, "Python", "%s: %s. Use such a one to see lines.", python,
                    trial->python_problem);
    else if (trial->python)
        kp_diagnose(checkup, KP_OK, "Python", "%s is %s, whose lines are recorded", python,
                    trial->python);
    else
        kp_diagnose(checkup, KP_NOTE, "Python",
                    "%s could not be tried. Name a CPython that has ctypes with --python.", python);
}

static bool same(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

void kp_check_recording(struct kp_checkup *checkup, const char *chosen)
{
    struct trial native =
        try(checkup, (const char *[]){"/proc/self/exe", "doctor", "--" KP_TRIAL_OPTION, NULL});
    const char *name = chosen ? chosen : "python";
    struct trial python = try_python(checkup, name);
    if (!python.started && !chosen)
        python = try_python(checkup, name = "python3");

    /* A Python environment may bring a CUPTI of its own. */
    bool differs = python.python &&
                   !(same(native.cupti, python.cupti) && same(native.failure, python.failure));
    tell_of_cupti(checkup, &native, differs ? "outside Python: " : "",
                  python.cupti ? KP_NOTE : KP_PROBLEM);
    if (differs)
        tell_of_cupti(checkup, &python, "in Python: ", KP_PROBLEM);
    tell_of_python(checkup, &python, name, chosen);
    if (!native.failure)
        kp_diagnose(checkup, native.calibrated ? KP_OK : KP_NOTE, "calibration", "%s",
                    native.calibrated ? "is of this GPU"
                                      : "none of this GPU yet. Run kprobe calibrate.");
}
