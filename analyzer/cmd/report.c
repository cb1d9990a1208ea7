#include "analyzer/cmd/command.h"
#include "analyzer/cmd/output.h"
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
    static const struct option long_options[] = {
        {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'},
        {"whole", no_argument, NULL, 'w'},        {"range", required_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    struct kp_report_options options = {.format = &kp_text_format};
    const char *path = NULL;
    for (int option;
         (option = kp_next_option(&kp_report_command, argc, argv, ":ho:", long_options)) != -1;) {
        if (option == 'o')
            path = optarg;
        else if (option == 'w')
            options.open.window.whole = true;
        else if (option == 'r')
            options.open.window.range = optarg;
        else if (!(options.format = find_format(optarg)))
            return kp_fail("unknown format '%s'; use text or json", optarg);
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
    if (status == KP_EXIT_DONE)
        status = kp_report_traces(&paths, &options, output.stream);
    return kp_finish_output(&output, status);
}

const struct kp_command kp_report_command = {
    "report",
    "report on recorded traces",
    "usage: kprobe report TRACE... [--format text|json] [-o FILE] [--whole] [--range NAME]\n"
    "\n"
    "A TRACE is a .kpt file or a directory of them.\n"
    "\n"
    "  --format FORMAT  text (the default), or json with every row and percentile\n"
    "  -o FILE          write there instead of to standard output\n"
    "  --whole          explain the whole run, start-up included, and not its steady steps\n"
    "  --range NAME     take the NVTX ranges of this name as the steps; if there is just one,\n"
    "                   look inside it\n"
    "\n"
    "Example: kprobe report kprobe-python-*.kpt\n",
    run,
};
