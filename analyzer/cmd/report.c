#include "analyzer/render/document/report.h"
#include "analyzer/cmd/command.h"
#include "analyzer/cmd/output.h"
#include "analyzer/cmd/progress.h"
#include "analyzer/cmd/traces.h"
#include "analyzer/render/document/process_sheets.h"

#include <string.h>

static const struct kp_format *find_format(const char *name, const char *table)
{
    static const struct kp_format *const formats[] = {&kp_text_format, &kp_json_format,
                                                      &kp_html_format, &kp_markdown_format};
    for (size_t i = 0; i < KP_COUNT(formats); i++)
        if (strcmp(formats[i]->name, name) == 0)
            return formats[i];
    return kp_csv_format(table ? table : "kernels");
}

static int run(int argc, char **argv)
{
    struct kp_report_options options = {0};
    const char *path = NULL, *format = "text", *table = NULL;
    for (int option; (option = kp_read_option(&kp_report_command, argc, argv));) {
        if (option == 'o')
            path = optarg;
        else if (option == 'W')
            options.open.window.whole = true;
        else if (option == 'R')
            options.open.window.range = optarg;
        else if (option == 'T')
            table = optarg;
        else
            format = optarg;
    }
    if (table && strcmp(format, "csv") != 0)
        return kp_fail("--table goes with --format csv");
    options.format = find_format(format, table);
    if (optind == argc)
        return kp_fail("report needs a trace; see kprobe report --help");
    struct kp_output output;
    if (kp_begin_output(&output, path) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;

    KP_SCRATCH(scratch);
    kp_paths paths = {0};
    int status = kp_collect_operands(&paths, argv + optind, path, &scratch);
    kp_begin_progress(paths.items, paths.count);
    if (status == KP_EXIT_DONE)
        status = kp_report_traces(&paths, &options, output.stream);
    return kp_finish_output(&output, status);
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
            {"format", 'F', "text|json|html|markdown|csv",
             "text is the default; json has every row and percentile; html is one offline page "
             "with charts; markdown suits a bug report; csv is one table"},
            {"table", 'T', KP_PROCESS_SHEETS, "the table for csv; kernels is the default"},
            {"output", 'o', "FILE", "write there instead of to standard output"},
            {"whole", 'W', NULL,
             "explain the whole run, start-up included, and not its steady steps"},
            {"range", 'R', "NAME",
             "take the NVTX ranges of this name as the steps; if there is just one, look inside "
             "it"},
            {0},
        },
    .examples = "kprobe report kprobe-python-*.kpt\nkprobe report traces/ --format html -o "
                "report.html\nkprobe report trace.json.gz --format csv --table sites",
    .run = run,
};
