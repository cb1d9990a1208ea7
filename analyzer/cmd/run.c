#include "analyzer/cmd/calibrate.h"
#include "analyzer/cmd/child.h"
#include "analyzer/cmd/command.h"
#include "analyzer/cmd/install.h"
#include "analyzer/cmd/traces.h"
#include "analyzer/render/layout.h"
#include "analyzer/util/files.h"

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

static void report(FILE *manifest, struct kp_pool *pool)
{
    kp_paths paths = {0};
    char *line = NULL;
    for (size_t size; getdelim(&line, &size, 0, manifest) > 0;)
        KP_PUSH(paths, kp_format(pool, "%s", line));
    free(line);
    kp_pool_adopt(pool, paths.items);

    fputc('\n', stderr);
    if (!paths.count) {
        kp_print_paragraph(stderr, "NO GPU WORK  ",
                           kp_format(pool, "no process left a trace. %s", kp_empty_capture_causes));
        return;
    }
    struct kp_report_options options = {
        .format = &kp_text_format, .open.store_symbols = true, .skip_unreadable = true};
    kp_report_traces(&paths, &options, stderr);
    fputc('\n', stderr);
    KP_EACH (path, paths)
        kp_note("the trace is %s", *path);
}

/* In a process of its own: however the report ends, the exit status stays the program's. */
static void report_apart(FILE *manifest, struct kp_pool *pool)
{
    pid_t reporter = fork();
    if (reporter <= 0)
        report(manifest, pool);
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

static int record(char **program, const char *output)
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
        report_apart(manifest, &scratch);
    fclose(manifest);
    if (!error)
        return kp_end_like_child(wait_status);
    kp_note("cannot run %s: %s", program[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"mode", required_argument, NULL, 'm'},
        {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *output = getenv("KPROBE_OUTPUT");
    for (int option;
         (option = kp_next_option(&kp_run_command, argc, argv, "+:ho:", options)) != -1;) {
        if (option == 'o')
            output = optarg;
        else if (!strcmp(optarg, "auto") || !strcmp(optarg, "full") || !strcmp(optarg, "host"))
            setenv("KPROBE_MODE", optarg, 1);
        else
            return kp_fail("unknown mode '%s'; use auto, full or host", optarg);
    }
    if (optind == argc)
        return kp_fail("run needs a program; see kprobe run --help");
    return record(argv + optind, output);
}

const struct kp_command kp_run_command = {
    "run",
    "record a program, then report on it",
    "usage: kprobe run [-o DIR] [--mode MODE] -- PROGRAM...\n"
    "\n"
    "Records PROGRAM and the processes it starts, reports on standard error, and exits as\n"
    "PROGRAM did. Source lines are stored in the traces, so they read the same elsewhere.\n"
    "\n"
    "  -o DIR       where the traces go (default: KPROBE_OUTPUT, else here)\n"
    "  --mode MODE  auto (the default) or full time the device; host records calls only\n"
    "\n"
    "Example: kprobe run -- python sim.py\n",
    run,
};
