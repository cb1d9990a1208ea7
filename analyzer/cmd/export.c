#include "analyzer/render/export/export.h"
#include "analyzer/cmd/command.h"
#include "analyzer/cmd/report.h"
#include "analyzer/load/cut.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const struct choice {
    const struct kp_format *format;
    bool binary, every_event;
} choices[] = {
    {&kp_perfetto_format, .binary = true, .every_event = true},
    {&kp_chrome_format, .every_event = true},
    {&kp_sqlite_format, .binary = true, .every_event = true},
    {&kp_folded_format},
    {&kp_speedscope_format},
};

static const struct choice *choose(const char *name)
{
    for (size_t i = 0; i < KP_COUNT(choices); i++)
        if (!strcmp(choices[i].format->name, name))
            return &choices[i];
    return NULL;
}

/* For the Python module. `times` is FROM:TO, in the trace's nanoseconds. */
static int cut(const char *trace, const char *times, const char *path)
{
    char *colon;
    uint64_t from = strtoull(times, &colon, 10), to = strtoull(colon + !!*colon, NULL, 10);
    FILE *recording = fopen(trace, "re");
    if (!recording)
        return kp_fail("cannot read %s: %s", trace, strerror(errno));
    int output = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int error = output < 0 ? errno : kp_cut_recording(recording, from, to, output);
    if (output >= 0)
        close(output);
    fclose(recording);
    return error ? kp_fail("cannot make %s: %s", path, strerror(error)) : KP_EXIT_DONE;
}

static int run(int argc, char **argv)
{
    struct kp_report_options options = {0};
    const struct choice *chosen = NULL;
    const char *path = NULL, *times = NULL;
    for (int option; (option = kp_read_option(&kp_export_command, argc, argv));) {
        if (option == 'o')
            path = optarg;
        else if (option == 'C')
            times = optarg;
        else if (!kp_take_window_option(&options.open.window, option, optarg))
            chosen = choose(optarg);
    }
    if (times && path && optind < argc)
        return cut(argv[optind], times, path);
    if (optind == argc || !chosen || !path)
        return kp_fail("export needs %s; see kprobe export --help",
                       optind == argc ? "a trace"
                       : !chosen      ? "--format perfetto, chrome, sqlite, folded or speedscope"
                                      : "-o FILE");
    options.format = chosen->format;
    options.open.abridge = !chosen->every_event;
    if (!strcmp(path, "-") && chosen->binary && isatty(STDOUT_FILENO))
        return kp_fail("the %s format is not for a terminal; give -o a file", options.format->name);
    return kp_write_report(argv + optind, path, &options);
}

const struct kp_command kp_export_command = {
    .name = "export",
    .summary = "write a trace for a timeline viewer, a flame graph or SQL",
    .usage = "TRACE... --format FORMAT -o FILE [--loop FILE:LINE | --whole] [--range NAME]",
    .description = "Writes every call, device operation and range, with the steps and the critical "
                   "path. Timelines have an arrow from each call to its work.\n"
                   "folded and speedscope have the critical path alone: its stacks, with their "
                   "nanoseconds over the steps that the report explains.",
    .operands = "TRACE",
    .options =
        (const struct kp_option[]){
            {"format", 'F', "perfetto|chrome|sqlite|folded|speedscope",
             "Perfetto's protobuf, Chrome's JSON, a database, folded stacks for a flame graph, or "
             "speedscope's JSON"},
            {"output", 'o', "FILE", "where to write; - is standard output"},
            KP_WINDOW_OPTIONS("follow the critical path through the whole run"),
            {"cut", 'C', "FROM:TO"},
            {0},
        },
    .examples = "kprobe export kprobe-python-*.kpt --format perfetto -o run.pftrace\n"
                "kprobe export traces/ --format sqlite -o run.sqlite\n"
                "kprobe export kprobe-python-*.kpt --format folded -o run.folded",
    .run = run,
};
