#include "analyzer/cmd/calibrate.h"
#include "analyzer/cmd/command.h"
#include "analyzer/cmd/output/output.h"
#include "analyzer/cmd/output/progress.h"
#include "analyzer/cmd/programs/child.h"
#include "analyzer/cmd/programs/install.h"
#include "analyzer/cmd/traces.h"
#include "analyzer/render/results/report.h"
#include "analyzer/util/files.h"
#include "analyzer/util/text.h"
#include "trace/time_setting.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

/* Each recording process appends its trace's path to the manifest, so runs that share a directory
 * do not take each other's traces. */
static FILE *create_manifest(struct kp_pool *pool, char **path)
{
    *path = kp_format(pool, "%s/kprobe-run-XXXXXX", kp_temporary_directory());
    int descriptor = mkostemp(*path, O_CLOEXEC);
    return descriptor < 0 ? NULL : fdopen(descriptor, "r");
}

static void report(FILE *manifest, int wait_status, const struct kp_window_choice *window,
                   struct kp_pool *pool)
{
    kp_paths paths = {0};
    char *line = NULL;
    for (size_t size; getdelim(&line, &size, 0, manifest) > 0;)
        KP_PUSH(paths, kp_format(pool, "%s", line));
    free(line);
    kp_pool_adopt(pool, paths.items);

    fputc('\n', stderr);
    if (WIFSIGNALED(wait_status))
        kp_note("the program was ended by signal %d (%s)", WTERMSIG(wait_status),
                strsignal(WTERMSIG(wait_status)));
    else if (wait_status)
        kp_note("the program exited with status %d", WEXITSTATUS(wait_status));
    const char *directory = getenv("KPROBE_OUTPUT");
    int error = !paths.count && directory ? kp_directory_error(directory) : 0;
    if (error) {
        kp_note("no trace could be written to %s: %s; name another directory with -o", directory,
                strerror(error));
        return;
    }
    if (!paths.count) {
        const char *cause = wait_status ? "The program may have failed before it used the GPU."
                                        : kp_empty_capture_causes;
        struct kp_page page = kp_page_for(stderr);
        kp_print_paragraph(&page, "NO GPU WORK  ",
                           kp_format(pool, "no process left a trace. %s", cause));
        return;
    }
    const struct kp_format text = kp_report_format("text", NULL);
    struct kp_report_options options = {.format = &text,
                                        .open = {*window, .abridge = true, .store_symbols = true},
                                        .skip_unfit = true};
    struct kp_output output;
    if (kp_begin_output_on(&output, NULL, stderr) == KP_EXIT_DONE) {
        KP_CLEANUP(kp_trace_inputs_deinit) struct kp_trace_inputs inputs = {0};
        KP_EACH (path, paths)
            KP_PUSH(inputs.all, kp_recording_at(*path));
        kp_begin_progress(&inputs);
        kp_report_traces(&inputs, &options, &output.page, &(bool){false});
        kp_finish_output(&output, KP_EXIT_DONE);
    }
    fputc('\n', stderr);
    KP_EACH (path, paths)
        kp_note("the trace is %s", *path);
}

/* In a process of its own: however the report ends, the exit status stays the program's. */
static void report_apart(FILE *manifest, int wait_status, const struct kp_window_choice *window,
                         struct kp_pool *pool)
{
    pid_t reporter = fork();
    if (reporter <= 0)
        report(manifest, wait_status, window, pool);
    if (reporter == 0)
        _exit(0);
    if (reporter > 0)
        waitpid(reporter, NULL, 0);
}

/* Absolute, so that processes started in other directories write to the same one. */
static void set_output(const char *directory, struct kp_pool *pool)
{
    const char *here = kp_pool_adopt(pool, getcwd(NULL, 0));
    if (!directory || !*directory)
        directory = here;
    else if (*directory != '/' && here)
        directory = kp_format(pool, "%s/%s", here, directory);
    if (directory)
        setenv("KPROBE_OUTPUT", directory, 1);
}

static int record(char **program, const char *output, const struct kp_window_choice *window)
{
    KP_SCRATCH(scratch);
    const char *library_directory = kp_library_directory(&scratch);
    if (!library_directory)
        return KP_EXIT_BAD_INPUT;
    char *manifest_path;
    FILE *manifest = create_manifest(&scratch, &manifest_path);
    if (!manifest)
        return kp_fail("cannot create %s: %s", manifest_path, strerror(errno));

    kp_calibrate_if_needed();
    set_output(output, &scratch);
    setenv("KPROBE_MANIFEST", manifest_path, 1);
    setenv("KPROBE_QUIET", "1", 1);
    kp_preload_from(library_directory);

    int wait_status, error = kp_run_child(program, &wait_status);
    unlink(manifest_path);
    if (!error)
        report_apart(manifest, wait_status, window, &scratch);
    fclose(manifest);
    if (!error)
        return kp_end_like_child(wait_status);
    kp_explain_no_start(program[0], error);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int run(int argc, char **argv)
{
    const char *output = getenv("KPROBE_OUTPUT");
    struct kp_window_choice window = {0};
    for (int option; (option = kp_read_option(&kp_run_command, argc, argv));) {
        if (kp_take_window_option(&window, option, optarg))
            continue;
        if (option == 'o')
            output = optarg;
        else if (option == 'M')
            setenv("KPROBE_MODE", optarg, 1);
        else if (option == 'P')
            setenv("KPROBE_PROFILER_API", "1", 1);
        else if (kp_parse_time_setting(optarg, &(uint64_t){0}))
            setenv(option == 'D' ? "KPROBE_DELAY" : "KPROBE_DURATION", optarg, 1);
        else
            return kp_fail("--%s takes " KP_TIME_SETTING_FORM ", not '%s'",
                           option == 'D' ? "delay" : "duration", optarg);
    }
    if (optind == argc)
        return kp_fail("run needs a program; see kprobe run --help");
    return record(argv + optind, output, &window);
}

const struct kp_command kp_run_command = {
    .name = "run",
    .summary = "record a program, then report on it",
    .usage = "[-o DIR] [--mode MODE] [--delay TIME] [--duration TIME] [OPTION...] -- PROGRAM...",
    .description =
        "Records PROGRAM and the processes it starts, reports on standard error, and exits as "
        "PROGRAM did. Source lines are stored in the traces, so they read the same elsewhere.\n"
        "A TIME is in seconds, or has a unit: 200ms, 5m, 2h. cudaProfilerStop pauses the "
        "recording and cudaProfilerStart resumes it.",
    .operands = "PROGRAM",
    .options =
        (const struct kp_option[]){
            {"output", 'o', "DIR", "where the traces go (default: KPROBE_OUTPUT, else here)"},
            {"mode", 'M', "auto|full|host",
             "time the device in windows (the default), all the time, or never"},
            {"delay", 'D', "TIME", "record nothing until each process is this old"},
            {"duration", 'U', "TIME", "stop recording this long after it began; PROGRAM runs on"},
            {"profiler-api", 'P', NULL, "record nothing until cudaProfilerStart is called"},
            KP_LOOP_OPTIONS,
            {0},
        },
    .examples = "kprobe run -- python sim.py\n"
                "kprobe run -o traces --delay 2m --duration 30 -- torchrun train.py",
    .run = run,
};
