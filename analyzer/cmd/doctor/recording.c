/* Makes real recordings and reads them, so that what is said is what the recorder does. */
#include "analyzer/cmd/command.h"
#include "analyzer/cmd/doctor/checkup.h"
#include "analyzer/cmd/doctor/cuda.h"
#include "analyzer/cmd/install.h"
#include "analyzer/cmd/open.h"
#include "analyzer/util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TRIAL_SECONDS = 60,
    NOT_STARTED = 127
};

/* What one trial showed. Strings are NULL for what it did not. */
struct trial {
    bool started;
    const char *failure;
    const char *cupti, *cupti_problem;
    const char *python, *python_problem;
    bool calibrated;
};

static int record(const struct kp_checkup *checkup, char *const *program, const char *directory)
{
    pid_t child = fork();
    if (child == 0) {
        int nothing = open("/dev/null", O_RDWR);
        for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
            dup2(nothing, descriptor);
        /* The settings that would keep a short run from being recorded whole. */
        unsetenv("KPROBE_DELAY");
        unsetenv("KPROBE_DURATION");
        unsetenv("KPROBE_PROFILER_API");
        setenv("KPROBE_MODE", "full", 1);
        setenv("KPROBE_OUTPUT", directory, 1);
        kp_preload_from(checkup->library_directory);
        alarm(TRIAL_SECONDS);
        execvp(program[0], program);
        _exit(NOT_STARTED);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) > 0 ? status : W_EXITCODE(NOT_STARTED, 0);
}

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

static struct trial try(const struct kp_checkup *checkup, char *const *program)
{
    struct kp_pool *pool = checkup->pool;
    char *directory = kp_format(pool, "%s/kprobe-doctor-XXXXXX", kp_temporary_directory());
    if (!mkdtemp(directory))
        return (struct trial){
            true, kp_format(pool, "could not make %s: %s. Set TMPDIR", directory, strerror(errno))};
    int status = record(checkup, program, directory);
    struct trial trial = {
        status != W_EXITCODE(NOT_STARTED, 0),
        "left no trace. Record a program of your own to see the recorder's message"};

    kp_paths traces = kp_traces_in(directory, pool);
    KP_EACH (path, traces)
        read_trial(&trial, *path, pool);
    kp_remove_traces(directory);
    if (WIFSIGNALED(status))
        trial.failure =
            kp_format(pool, "ended with the signal '%s'. Try KPROBE_MODE=host, and report it",
                      strsignal(WTERMSIG(status)));
    else if (status)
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
    return try(checkup, (char *const[]){(char *)python, "-c", (char *)kp_trial_script, NULL});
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
        try(checkup, (char *const[]){"/proc/self/exe", "doctor", "--" KP_TRIAL_OPTION, NULL});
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
