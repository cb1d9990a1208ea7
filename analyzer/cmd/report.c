#include "analyzer/cmd/report.h"

#include "analyzer/cmd/command.h"
#include "analyzer/cmd/output/output.h"
#include "analyzer/cmd/output/progress.h"
#include "analyzer/render/results/process_sheets.h"
#include "analyzer/render/results/report.h"

#include <string.h>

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

static int run(int argc, char **argv)
{
    struct kp_report_options options = {.open.abridge = true};
    const char *path = NULL, *format = "text", *table = NULL;
    for (int option; (option = kp_read_option(&kp_report_command, argc, argv));) {
        if (option == 'o')
            path = optarg;
        else if (option == 'T')
            table = optarg;
        else if (option == 'F')
            format = optarg;
        else
            kp_take_window_option(&options.open.window, option, optarg);
    }
    if (table && strcmp(format, "csv") != 0)
        return kp_fail("--table goes with --format csv");
    const struct kp_format chosen = kp_report_format(format, table);
    options.format = &chosen;
    if (optind == argc)
        return kp_fail("report needs a trace; see kprobe report --help");
    return kp_write_report(argv + optind, path, &options);
}

const struct kp_command kp_report_command = {
    .name = "report",
    .summary = "report on recorded traces",
    .usage = "TRACE... [--format FORMAT] [--table TABLE] [-o FILE] [--whole] [--range NAME]",
    .description = "A TRACE is a .kpt file, a directory of them, a PyTorch profiler trace (.json "
                   "or .json.gz) or an Nsight Systems SQLite export.",
    .operands = "TRACE",
    .options =
        (const struct kp_option[]){
            {"format", 'F', KP_FORMAT_NAMES,
             "text is the default; json has every row and percentile; html is one offline page "
             "with charts; markdown suits a bug report; csv is one table"},
            {"table", 'T', KP_PROCESS_SHEETS, "the table for csv; kernels is the default"},
            KP_OUTPUT_OPTION,
            KP_WINDOW_OPTIONS("explain the whole run, start-up included, and not its steady steps"),
            {0},
        },
    .examples = "kprobe report kprobe-python-*.kpt\n"
                "kprobe report traces/ --format html -o report.html\n"
                "kprobe report trace.json.gz --format csv --table sites",
    .run = run,
};
