#include "analyzer/cmd/command.h"
#include "analyzer/cmd/open.h"
#include "analyzer/cmd/output/output.h"
#include "analyzer/cmd/programs/process.h"
#include "analyzer/cmd/reference/sweeps.h"
#include "analyzer/render/media/html/sweep_svg.h"
#include "analyzer/render/results/results.h"

#include <string.h>

struct request {
    const char *name; /* of a reference; or else there is a program */
    char **program;
    const char *sizes, *blocks, *cpu, *plot, *output;
    struct kp_choices choices;
    bool has_choices;
    struct kp_window_choice window;
    const char *format;
};

static int read_request(struct request *request, int argc, char **argv)
{
    int words = 0;
    while (words < argc && strcmp(argv[words], "--") != 0)
        words++;
    request->program = words + 1 < argc ? argv + words + 1 : NULL;
    const char *keys = "ZLCGo";
    const char **const places[] = {&request->sizes, &request->blocks, &request->cpu, &request->plot,
                                   &request->output};
    for (int option; (option = kp_read_option(&kp_sweep_command, words, argv));)
        if (kp_take_choice(&request->choices, option, optarg))
            request->has_choices = true;
        else if (option == 'F')
            request->format = optarg;
        else if (!kp_take_window_option(&request->window, option, optarg))
            *places[strchr(keys, option) - keys] = optarg;

    if (words - optind != !request->program)
        return kp_fail("sweep needs either the name of a reference, or -- and a command; see "
                       "kprobe sweep --help");
    request->name = request->program ? NULL : argv[optind];
    if ((request->sizes && request->blocks) ||
        (request->blocks ? request->choices.block : request->choices.size))
        return kp_fail(
            "sweep over --sizes or over --blocks, and fix the other with --block or --size");
    if (request->program && (request->has_choices || !(request->sizes || request->blocks)))
        return kp_fail("a command takes --sizes or --blocks, and none of a reference's options");
    if (request->name &&
        (request->cpu || request->window.whole || request->window.range || request->window.loop))
        return kp_fail("--cpu, --whole and --range are for a command of your own");
    return KP_EXIT_DONE;
}

static bool fill(struct kp_sweep *sweep, const struct request *request)
{
    struct kp_catalog catalog;
    const struct kp_workload_entry *workload = NULL;
    if (request->name && !(kp_read_catalog(&catalog, &sweep->pool) &&
                           (workload = kp_find_workload(&catalog, request->name))))
        return false;
    const char *values = request->blocks ? request->blocks : request->sizes;
    if (!values && workload && !*(values = workload->sizes)) {
        kp_note("%s has no size to sweep over", workload->name);
        return false;
    }
    sweep->over_blocks = request->blocks;
    if (!kp_parse_values(&sweep->values, values, sweep->over_blocks, &sweep->pool))
        return false;
    kp_catch_interrupts();
    return workload ? kp_sweep_reference(sweep, &catalog, workload, request->choices)
                    : kp_sweep_program(sweep, request->program, request->cpu, &request->window);
}

static int status_of(const struct kp_sweep *sweep)
{
    size_t counts[KP_OUTCOMES] = {0};
    KP_EACH (series, sweep->series)
        KP_EACH (point, series->points)
            counts[point->outcome]++;
    if (counts[KP_RAN])
        return counts[KP_FAILED] || sweep->interrupted ? KP_EXIT_FAILED : KP_EXIT_DONE;
    KP_EACH (series, sweep->series)
        if (series->points.count)
            kp_note("%s at %s: %s", series->label, sweep->values.items[0].text,
                    series->points.items[0].reason);
    return kp_fail("no point of the sweep could be measured");
}

static int run(int argc, char **argv)
{
    struct request request = {.plot = "kprobe-sweep.svg", .format = "text"};
    struct kp_output output, plot;
    if (read_request(&request, argc, argv) != KP_EXIT_DONE ||
        kp_begin_output(&output, request.output) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;
    if (kp_begin_output(&plot, request.plot) != KP_EXIT_DONE)
        return kp_finish_output(&output, KP_EXIT_BAD_INPUT);

    KP_CLEANUP(kp_sweep_deinit) struct kp_sweep sweep = {0};
    int status = KP_EXIT_BAD_INPUT;
    if (fill(&sweep, &request)) {
        sweep.interrupted = kp_interrupted;
        kp_find_crossings(&sweep);
        kp_write_sweep(&output.page, request.format, &sweep);
        kp_sweep_svg(plot.page.out, &sweep);
        status = status_of(&sweep);
    }
    int plotted = kp_finish_output(&plot, status);
    status = kp_finish_output(&output, status);
    if (plotted != KP_EXIT_BAD_INPUT)
        kp_note("the plot is %s", request.plot);
    return KP_MAX(status, plotted);
}

const struct kp_command kp_sweep_command = {
    .name = "sweep",
    .summary = "run over sizes or block shapes, and find the crossovers",
    .usage = "NAME [--sizes LIST | --blocks LIST] [OPTIONS]\n"
             "--sizes LIST | --blocks LIST [--cpu COMMAND] [OPTIONS] -- PROGRAM... {}",
    .description =
        "Runs a reference, or your own program with each value in place of {}. Says below "
        "which size overhead dominates and above which the GPU beats the CPU, and draws the plot.\n"
        "A point that fails is reported and the rest are kept, also after Ctrl-C; the exit "
        "status is then 1.",
    .operands = "copy|vecadd|matvec|matmul|multinomial|trisolve|spectral",
    .options =
        (const struct kp_option[]){
            {"sizes", 'Z', "LIST",
             "such as 100,512x1024, or 10..1e9 in factors of 10, or 16..4096:4"},
            {"blocks", 'L', "LIST", "such as 8,16x16, or 32..1024 in factors of 2"},
            KP_CHOICE_OPTIONS,
            {"cpu", 'C', "COMMAND",
             "a shell command with {} that does your program's work on the CPU, and prints its "
             "seconds per step last"},
            KP_WINDOW_OPTIONS("take your program's whole run as its step"),
            {"plot", 'G', "FILE", "where the SVG goes (default: kprobe-sweep.svg)"},
            {"format", 'F', KP_FORMAT_NAMES, "text is the default"},
            KP_OUTPUT_OPTION,
            {0},
        },
    .examples = "kprobe sweep vecadd --type float64 --sizes 10..1e9\n"
                "kprobe sweep matvec --blocks 8..512\n"
                "kprobe sweep --sizes 1e3..1e7 -- python sim.py --particles {}",
    .run = run,
};
