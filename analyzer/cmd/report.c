#include "analyzer/cmd/report.h"

#include "analyzer/cmd/command.h"
#include "analyzer/cmd/output/output.h"
#include "analyzer/cmd/output/progress.h"
#include "analyzer/load/import/import.h"
#include "analyzer/render/results/process_sheets.h"
#include "analyzer/render/results/report.h"

#include <string.h>
#include <sys/stat.h>

int kp_write_report(char **operands, const char *path, const struct kp_report_options *options)
{
    KP_SCRATCH(scratch);
    kp_paths paths;
    struct kp_output output;
    if (kp_collect_operands(&paths, operands, path, &scratch) != KP_EXIT_DONE ||
        kp_begin_output(&output, path) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;
    kp_begin_progress(paths.items, paths.count);
    return kp_finish_output(&output, kp_report_traces(&paths, options, &output.page));
}

static bool is_trace(const char *word)
{
    KP_SCRATCH(scratch);
    struct stat status;
    return kp_is_named_as_trace(kp_file_of(word, &scratch)) ||
           (stat(word, &status) == 0 && !S_ISREG(status.st_mode));
}

/* The word after --source is its value, unless that is an option or a trace. */
static const char *take_source_file(int argc, char **argv)
{
    if (optarg || optind == argc || *argv[optind] == '-' || is_trace(argv[optind]))
        return optarg;
    return argv[optind++];
}

static int run(int argc, char **argv)
{
    struct kp_report_options options = {.open.abridge = true};
    const char *path = NULL, *format = "text", *table = NULL;
    struct kp_views views = {0};
    for (int option; (option = kp_read_option(&kp_report_command, argc, argv));) {
        if (option == 'o')
            path = optarg;
        else if (option == 'T')
            table = optarg;
        else if (option == 'F')
            format = optarg;
        else if (option == 'E')
            views.tree = true;
        else if (option == 'S')
            views = (struct kp_views){views.tree, true, take_source_file(argc, argv)};
        else
            kp_take_window_option(&options.open.window, option, optarg);
    }
    bool one_table = !strcmp(format, "csv");
    if (table && !one_table)
        return kp_fail("--table goes with --format csv");
    if (one_table && !!table + views.tree + views.source > 1)
        return kp_fail("csv is one table; give one of --table, --tree and --source");
    struct kp_format chosen = kp_report_format(format, views.tree     ? "tree"
                                                       : views.source ? "source"
                                                                      : table);
    chosen.views = views.tree || views.source ? &views : NULL;
    options.format = &chosen;
    if (optind == argc)
        return kp_fail("report needs a trace; see kprobe report --help");
    return kp_write_report(argv + optind, path, &options);
}

const struct kp_command kp_report_command = {
    .name = "report",
    .summary = "report on recorded traces",
    .usage = "TRACE... [--format FORMAT] [--table TABLE] [-o FILE] [OPTION...]\n"
             "TRACE... [--loop FILE:LINE | --whole] [--range NAME] [OPTION...]\n"
             "TRACE... [--tree] [--source [FILE]] [OPTION...]",
    .description = "A TRACE is a .kpt file, a directory of them, a PyTorch profiler trace (.json "
                   "or .json.gz) or an Nsight Systems SQLite export.",
    .operands = "TRACE",
    .options =
        (const struct kp_option[]){
            {"format", 'F', KP_FORMAT_NAMES,
             "text is the default; json has every row and percentile; html is one offline page "
             "with charts; markdown suits a bug report; csv is one table"},
            {"table", 'T', KP_PROCESS_SHEETS, "the table for csv; kernels is the default"},
            {"tree", 'E', NULL,
             "show the call tree of a step, with each node's time, launches and scalar reads"},
            {"source", 'S', "[FILE]",
             "show your source with each line's cost: the costliest files, or all of this one"},
            KP_OUTPUT_OPTION,
            KP_WINDOW_OPTIONS("explain the whole run, start-up included, and not its steady steps"),
            {0},
        },
    .examples = "kprobe report kprobe-python-*.kpt\n"
                "kprobe report kprobe-python-*.kpt --source train.py\n"
                "kprobe report traces/ --format html -o report.html\n"
                "kprobe report trace.json.gz --format csv --table sites",
    .run = run,
};
