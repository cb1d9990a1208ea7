#include "analyzer/cmd/report.h"

#include "analyzer/cmd/command.h"
#include "analyzer/cmd/output/output.h"
#include "analyzer/cmd/output/progress.h"
#include "analyzer/render/results/process_sheets.h"
#include "analyzer/render/results/report.h"

#include <string.h>

int kp_write_report(char **operands, const char *path, const struct kp_report_options *options)
{
    KP_CLEANUP(kp_trace_inputs_deinit) struct kp_trace_inputs inputs = {0};
    struct kp_output output;
    if (kp_collect_operands(&inputs, operands, path) != KP_EXIT_DONE ||
        kp_begin_output(&output, path) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;
    kp_begin_progress(&inputs);
    bool lacks_named;
    int status = kp_report_traces(&inputs, options, &output.page, &lacks_named);
    return status == KP_EXIT_DONE && lacks_named ? kp_finish_partial_output(&output)
                                                 : kp_finish_output(&output, status);
}

/* The word after --source is its value, unless that is an option or a trace. */
static const char *take_source_file(int argc, char **argv)
{
    if (optarg || optind == argc || *argv[optind] == '-' || kp_looks_like_trace(argv[optind]))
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
        else if (option == 'A')
            options.open.abridge = false;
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
    .description = "A TRACE is a .kpt file, a PyTorch profiler trace or an Nsight Systems SQLite "
                   "export, compressed or not; a directory, zip or tar of them; or - for standard "
                   "input.",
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
            {"every-step", 'A', NULL,
             "explain a long trace from all its steps, and not from excerpts"},
            {0},
        },
    .examples = "kprobe report kprobe-python-*.kpt\n"
                "kprobe report kprobe-python-*.kpt --source train.py\n"
                "kprobe report traces/ --format html -o report.html\n"
                "kprobe report trace.json.gz --format csv --table sites",
    .run = run,
};
