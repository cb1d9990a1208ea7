#include "analyzer/cmd/command.h"
#include "analyzer/cmd/output.h"
#include "analyzer/cmd/progress.h"
#include "analyzer/cmd/traces.h"

#include <string.h>

static const struct kp_format *const formats[] = {&kp_text_format, &kp_json_format};

static const struct kp_format *find_format(const char *name)
{
    for (size_t i = 0; i < KP_COUNT(formats); i++)
        if (strcmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

static int run(int argc, char **argv)
{
    struct kp_report_options options = {.format = &kp_text_format};
    const char *path = NULL;
    for (int option; (option = kp_read_option(&kp_report_command, argc, argv));) {
        if (option == 'o')
            path = optarg;
        else if (option == 'W')
            options.open.window.whole = true;
        else if (option == 'R')
            options.open.window.range = optarg;
        else
            options.format = find_format(optarg);
    }
    if (optind == argc)
        return kp_fail("report needs a trace; see kprobe report --help");
    struct kp_output output;
    if (kp_begin_output(&output, path) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;

    KP_SCRATCH(scratch);
    kp_paths paths = {0};
    int status = KP_EXIT_DONE;
    while (optind < argc && status == KP_EXIT_DONE)
        status = kp_collect_traces(&paths, argv[optind++], &scratch);
    kp_pool_adopt(&scratch, paths.items);
    kp_begin_progress(paths.items, paths.count);
    if (status == KP_EXIT_DONE)
        status = kp_report_traces(&paths, &options, output.stream);
    return kp_finish_output(&output, status);
}

const struct kp_command kp_report_command = {
    .name = "report",
    .summary = "report on recorded traces",
    .usage = "TRACE... [--format FORMAT] [-o FILE] [--whole] [--range NAME]",
    .description = "A TRACE is a .kpt file or a directory of them.",
    .operands = "TRACE",
    .options =
        (const struct kp_option[]){
            {"format", 'F', "text|json", "text is the default; json has every row and percentile"},
            {"output", 'o', "FILE", "write there instead of to standard output"},
            {"whole", 'W', NULL,
             "explain the whole run, start-up included, and not its steady steps"},
            {"range", 'R', "NAME",
             "take the NVTX ranges of this name as the steps; if there is just one, look inside "
             "it"},
            {0},
        },
    .examples = "kprobe report kprobe-python-*.kpt",
    .run = run,
};
