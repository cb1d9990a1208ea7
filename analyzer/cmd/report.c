#include "analyzer/cmd/command.h"
#include "analyzer/cmd/traces.h"
#include "trace/schema.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const struct kp_format *const formats[] = {&kp_text_format, &kp_json_format};

static const struct kp_format *find_format(const char *name)
{
    for (size_t i = 0; i < KP_COUNT(formats); i++)
        if (strcmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

/* `-o kprobe-*.kpt` is an easy slip, and a recording may be hard to make again. */
static bool holds_trace(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char magic[KP_MAGIC_SIZE];
    bool found = fread(magic, sizeof magic, 1, file) == 1 && !memcmp(magic, KP_MAGIC, sizeof magic);
    fclose(file);
    return found;
}

static int save(const char *path, const char *report, size_t size)
{
    FILE *out = path ? fopen(path, "we") : stdout;
    bool written = out && fwrite(report, 1, size, out) == size;
    if (!out || fclose(out) != 0 || !written)
        return kp_fail("cannot write %s: %s", path ? path : "the report", strerror(errno));
    return KP_EXIT_DONE;
}

/* The report is held back until every trace has been read, so that a failure leaves no half. */
static int report(const kp_paths *paths, const struct kp_report_options *options,
                  const char *output)
{
    char *text;
    size_t size;
    FILE *memory = kp_checked(open_memstream(&text, &size));
    int status = kp_report_traces(paths, options, memory);
    fclose(memory);
    if (status == KP_EXIT_DONE)
        status = save(output, text, size);
    free(text);
    return status;
}

static int run(int argc, char **argv)
{
    static const struct option long_options[] = {
        {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'},
        {"whole", no_argument, NULL, 'w'},        {"range", required_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    struct kp_report_options options = {.format = &kp_text_format};
    const char *output = NULL;
    for (int option;
         (option = kp_next_option(&kp_report_command, argc, argv, ":ho:", long_options)) != -1;) {
        if (option == 'o')
            output = strcmp(optarg, "-") ? optarg : NULL;
        else if (option == 'w')
            options.window.whole = true;
        else if (option == 'r')
            options.window.range = optarg;
        else if (!(options.format = find_format(optarg)))
            return kp_fail("unknown format '%s'; use text or json", optarg);
    }
    if (optind == argc)
        return kp_fail("report needs a trace; see kprobe report --help");
    if (output && holds_trace(output))
        return kp_fail("%s is a trace; -o will not overwrite it", output);

    KP_SCRATCH(scratch);
    kp_paths paths = {0};
    int status = KP_EXIT_DONE;
    while (optind < argc && status == KP_EXIT_DONE)
        status = kp_collect_traces(&paths, argv[optind++], &scratch);
    kp_pool_adopt(&scratch, paths.items);
    return status == KP_EXIT_DONE ? report(&paths, &options, output) : status;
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
