#include "analyzer/cmd/command.h"
#include "analyzer/cmd/output/output.h"
#include "analyzer/cmd/programs/process.h"
#include "analyzer/cmd/reference/race.h"
#include "analyzer/cmd/reference/setting.h"
#include "analyzer/render/results/results.h"

enum {
    MOST_RUNS = 100,
    RUN_SECONDS = 3 /* outlasts the drift in a host's speed */
};

static int list(const struct kp_catalog *catalog, struct kp_pool *pool)
{
    struct kp_page page = kp_page_for(stdout);
    KP_EACH (workload, catalog->workloads) {
        kp_print_paragraph(&page, kp_format(pool, "%-13s", workload->name), workload->summary);
        kp_print_paragraph(&page, "               ",
                           kp_list_contestants(pool, catalog, workload->name, ", ", true));
    }
    return KP_EXIT_DONE;
}

static int status_of(const struct kp_league *league)
{
    if (kp_interrupted)
        return kp_fail("interrupted");
    int status = league->reference ? KP_EXIT_DONE : kp_fail("no contestant could run here");
    KP_EACH (entrant, league->entrants)
        if (!league->reference)
            kp_note("%s: %s", entrant->label, entrant->summary);
        else if (entrant->outcome == KP_FAILED)
            status = KP_EXIT_FAILED;
    return status;
}

/* 0 if the text is no number of runs. */
static int read_runs(const char *text)
{
    char *end;
    long runs = strtol(text, &end, 10);
    return runs >= 1 && runs <= MOST_RUNS && !*end ? (int)runs : 0;
}

static int run(int argc, char **argv)
{
    struct kp_choices choices = {0};
    struct kp_race_options options = {.runs = 1, .seconds = RUN_SECONDS, .record = true};
    const char *format = "text";
    const char *path = NULL;
    for (int option; (option = kp_read_option(&kp_ref_command, argc, argv));) {
        if (option == 'N' && !(options.runs = read_runs(optarg)))
            return kp_fail("--runs takes a number from 1 to %d, and not '%s'", MOST_RUNS, optarg);
        if (option == 'F')
            format = optarg;
        else if (option == 'o')
            path = optarg;
        else if (option == 'K')
            options.keep = optarg;
        else
            kp_take_choice(&choices, option, optarg);
    }
    if (argc - optind > 1)
        return kp_fail("ref takes one name; join contestants with commas, as in --with A,B");

    KP_SCRATCH(scratch);
    struct kp_catalog catalog;
    if (!kp_read_catalog(&catalog, &scratch))
        return KP_EXIT_BAD_INPUT;
    if (optind == argc)
        return list(&catalog, &scratch);
    const struct kp_workload_entry *workload = kp_find_workload(&catalog, argv[optind]);
    KP_CLEANUP(kp_league_deinit) struct kp_league league = {0};
    struct kp_output output;
    if (!workload || !kp_enter_league(&league, &catalog, workload, &choices) ||
        kp_begin_output(&output, path) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;
    kp_catch_interrupts();
    kp_race(&league, &catalog, &options);
    kp_write_league(&output.page, format, &league);
    return kp_finish_output(&output, status_of(&league));
}

const struct kp_command kp_ref_command = {
    .name = "ref",
    .summary = "race a native kernel against the same work in each framework",
    .usage = "[NAME] [--with LIST] [OPTIONS]",
    .description =
        "Times a native reference and its twins in short turns, without kprobe, and then "
        "records each to explain its gap. With no NAME, lists what there is.\n"
        "Twins run in python3, or in KPROBE_PYTHON; a framework that it lacks is skipped. "
        "KPROBE_TWINS names a directory of your own twins.",
    .operands = "empty|scalar|copy|vecadd|matvec|matmul|multinomial|trisolve|spectral",
    .options =
        (const struct kp_option[]){
            KP_CHOICE_OPTIONS,
            {"runs", 'N', "COUNT", "time them so many times over, in fresh processes"},
            {"keep", 'K', "DIR", "keep the traces there"},
            {"format", 'F', KP_FORMAT_NAMES, "text is the default"},
            KP_OUTPUT_OPTION,
            {0},
        },
    .examples = "kprobe ref empty\nkprobe ref matvec --size 8192 --with taichi,cupy,cublas",
    .run = run,
};
