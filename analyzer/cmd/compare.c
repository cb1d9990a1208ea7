#include "analyzer/cmd/command.h"
#include "analyzer/cmd/losses.h"
#include "analyzer/cmd/open.h"
#include "analyzer/cmd/output/output.h"
#include "analyzer/cmd/output/progress.h"
#include "analyzer/render/results/results.h"

#include <math.h>
#include <string.h>

struct request {
    struct kp_trace_inputs inputs[2]; /* the reference's, and the subject's */
    struct kp_open_options open;
    const char *format;
    const char *output;
    double most_slower; /* in percent; NaN for no limit */
    bool lacks_run;     /* one that was asked for by name, or that the limit is to hold for */
};

enum {
    LACKS_LOOP = -1 /* beside the exit statuses */
};

/* Once a run has a loop, the others are to have the same. A process that did nothing on the GPU,
 * such as a launcher, is no run. */
static int read_side(struct kp_side *side, const struct kp_trace_inputs *inputs,
                     struct request *request, struct kp_open_options *options)
{
    bool has_limit = !isnan(request->most_slower);
    kp_begin_progress(inputs);
    KP_EACH (input, inputs->all) {
        KP_CLEANUP(kp_close_trace) struct kp_trace trace;
        if (kp_open_input(&trace, input, options) != KP_EXIT_DONE && !trace.is_unreadable)
            return trace.lacks_loop && options->may_lack_loop ? LACKS_LOOP : KP_EXIT_BAD_INPUT;
        if (trace.is_unreadable ||
            (has_limit && kp_refuse_losses(&trace.timeline) != KP_EXIT_DONE)) {
            request->lacks_run |= has_limit || !input->was_found;
            continue;
        }
        if (trace.analysis.explanation.window.steps.count)
            kp_add_run(side, &trace.analysis, 0);
        else
            kp_note("%s holds no call that puts work on a GPU", input->name);
        if (side->likeness.steps && !options->window.like)
            options->window.like = &side->likeness;
    }
    return side->runs.count ? KP_EXIT_DONE : KP_EXIT_BAD_INPUT;
}

/* The line of --loop may be in either version of the program. */
static int read_sides(struct kp_side *reference, struct kp_side *subject, struct request *request)
{
    struct kp_open_options options = request->open;
    options.may_lack_loop = true;
    int status = read_side(reference, &request->inputs[0], request, &options);
    options.may_lack_loop = false;
    if (status == KP_EXIT_DONE)
        return read_side(subject, &request->inputs[1], request, &options);
    if (status != LACKS_LOOP ||
        read_side(subject, &request->inputs[1], request, &options) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;
    return read_side(reference, &request->inputs[0], request, &options);
}

static int compare(struct request *request, const struct kp_page *page)
{
    KP_SCRATCH(scratch);
    KP_CLEANUP(kp_side_deinit) struct kp_side reference = {0};
    KP_CLEANUP(kp_side_deinit) struct kp_side subject = {0};
    if (read_sides(&reference, &subject, request) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;
    struct kp_comparison comparison;
    kp_compare(&comparison, &reference, &subject, &scratch);
    kp_write_comparison(page, request->format, &comparison);

    if (comparison.mismatch && !isnan(request->most_slower))
        return kp_fail("--fail-slower needs two steps that can be compared");
    double slower = 100 * (comparison.interval.ratio - 1);
    if (!(slower > request->most_slower))
        return KP_EXIT_DONE;
    bool sure = comparison.standing == KP_SLOWER;
    kp_note(sure ? "the subject is %.1f%% slower, and the limit is %g%%"
                 : "the subject seems %.1f%% slower, over the limit of %g%%, but that may be noise",
            slower, request->most_slower);
    return sure ? KP_EXIT_FAILED : KP_EXIT_DONE;
}

static int read_limit(struct request *request, const char *text)
{
    char *end;
    request->most_slower = strtod(text, &end);
    if (end == text || end[*end == '%'] || !(request->most_slower >= 0))
        return kp_fail("--fail-slower takes a percentage, such as 5, and not '%s'", text);
    return KP_EXIT_DONE;
}

static int read_request(struct request *request, int argc, char **argv, struct kp_pool *pool)
{
    char **words[2] = {KP_NEW(pool, char *, argc), KP_NEW(pool, char *, argc)};
    size_t counts[2] = {0};
    for (int option; (option = kp_read_option(&kp_compare_command, argc, argv));) {
        if (option == 'A' || option == 'B') {
            int side = option - 'A';
            words[side][counts[side]++] = optarg;
            while (optind < argc && (*argv[optind] != '-' || !argv[optind][1]))
                words[side][counts[side]++] = argv[optind++];
        } else if (option == 'L') {
            if (read_limit(request, optarg) != KP_EXIT_DONE)
                return KP_EXIT_BAD_INPUT;
        } else if (option == 'F') {
            request->format = optarg;
        } else if (option == 'o') {
            request->output = optarg;
        } else {
            kp_take_window_option(&request->open.window, option, optarg);
        }
    }
    if (!counts[0] && !counts[1] && argc - optind == 2)
        for (int side = 0; side < 2; side++)
            words[side][counts[side]++] = argv[optind++];
    if (optind < argc || !counts[0] || !counts[1])
        return kp_fail("compare needs two traces, or runs after --reference and after --subject; "
                       "see kprobe compare --help");
    int status = KP_EXIT_DONE;
    for (int side = 0; side < 2 && status == KP_EXIT_DONE; side++)
        status = kp_collect_operands(&request->inputs[side], words[side], request->output);
    return status;
}

static void request_deinit(struct request *request)
{
    kp_trace_inputs_deinit(&request->inputs[0]);
    kp_trace_inputs_deinit(&request->inputs[1]);
}

static int run(int argc, char **argv)
{
    KP_SCRATCH(scratch);
    KP_CLEANUP(request_deinit)
    struct request request = {.open.abridge = true, .format = "text", .most_slower = NAN};
    struct kp_output output;
    if (read_request(&request, argc, argv, &scratch) != KP_EXIT_DONE ||
        kp_begin_output(&output, request.output) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;
    int status = compare(&request, &output.page);
    return status != KP_EXIT_BAD_INPUT && request.lacks_run ? kp_finish_partial_output(&output)
                                                            : kp_finish_output(&output, status);
}

const struct kp_command kp_compare_command = {
    .name = "compare",
    .summary = "say why one run is slower than another",
    .usage = "REFERENCE SUBJECT [OPTIONS]\n--reference TRACE... --subject TRACE... [OPTIONS]",
    .description =
        "Gives the ratio of the two steps with a 95% interval, and splits the gap by account.\n"
        "A directory holds repeated runs. One run a side shows only large differences; for "
        "small ones, record five or more of each, in turn.",
    .operands = "TRACE",
    .options =
        (const struct kp_option[]){
            {"reference", 'A', "TRACE", "the runs to compare with; more may follow"},
            {"subject", 'B', "TRACE", "the runs to explain; more may follow"},
            {"fail-slower", 'L', "PERCENT",
             "exit with 1 if the subject is slower, and by more than this"},
            {"format", 'F', KP_FORMAT_NAMES, "text is the default"},
            KP_OUTPUT_OPTION,
            KP_WINDOW_OPTIONS("compare the whole runs, start-up included"),
            {0},
        },
    .examples = "kprobe compare native.kpt taichi.kpt\n"
                "kprobe compare --reference old/*.kpt --subject new/*.kpt --fail-slower 5",
    .run = run,
};
