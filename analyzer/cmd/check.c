#include "analyzer/cmd/command.h"
#include "analyzer/cmd/losses.h"
#include "analyzer/cmd/open.h"
#include "analyzer/cmd/output/output.h"
#include "analyzer/cmd/output/progress.h"
#include "analyzer/render/media/media.h"
#include "analyzer/render/results/loops.h"
#include "analyzer/render/results/process.h"
#include "analyzer/util/text.h"

#include <string.h>
#include <unistd.h>

struct budget {
    const struct kp_counter *counter;
    uint64_t limit;
};

struct check {
    KP_ARRAY(struct budget) budgets;
    struct kp_open_options open;
    struct kp_document document;
    size_t processes;
    bool broken;
    size_t lost; /* traces that cannot be read, or are not whole */
    struct kp_pool pool;
};

static int add_budget(struct check *check, const char *text)
{
    size_t size = strcspn(text, "=");
    const char *number = text + size + (text[size] == '='), *keys = "";
    size_t digits = strspn(number, "0123456789");
    if (!digits || digits > 18 || number[digits])
        return kp_fail("--max takes KEY=N with a whole number, such as launches=120, not '%s'",
                       text);
    for (const struct kp_counter *counter = kp_counters; counter < kp_counters + KP_COUNTERS;
         counter++) {
        if (strlen(counter->name) == size && strncmp(counter->name, text, size) == 0) {
            KP_PUSH(check->budgets, (struct budget){counter, strtoull(number, NULL, 10)});
            return KP_EXIT_DONE;
        }
        keys = kp_format(&check->pool, "%s%s%s", keys, *keys ? ", " : "", counter->name);
    }
    return kp_fail("unknown count '%.*s'; use one of %s", (int)size, text, keys);
}

/* The median step is immune to the odd one that logs or saves. A budget of 0 means never. */
static bool breaks(const struct kp_step_count *count, uint64_t limit)
{
    return (limit ? count->median : count->most) > limit;
}

static void add_row(struct kp_sheet *table, const struct kp_analysis *analysis,
                    const struct budget *budget, const struct kp_step_count *count)
{
    struct kp_pool *pool = table->pool;
    const char *line = "";
    if (count->site)
        line = kp_format(pool, "%.0f%% at %s", 100 * count->site_share,
                         kp_site_label(pool, &analysis->sites.all.items[count->site]));
    bool over = breaks(count, budget->limit);
    KP_SHEET_ROW(table, {over ? "OVER" : "ok", .tone = over ? KP_TONE_BAD : KP_TONE_GOOD},
                 kp_text_cell(budget->counter->name), kp_text_cell(kp_number(pool, budget->limit)),
                 kp_text_cell(kp_number(pool, count->median)),
                 kp_text_cell(kp_number(pool, count->most)), kp_text_cell(line));
}

static void print_heading(struct check *check, const struct kp_analysis *analysis,
                          struct kp_pool *pool)
{
    size_t steps = analysis->explanation.window.loop_steps;
    kp_put_block(&check->document, KP_BLOCK_TITLE, kp_describe_process(pool, analysis),
                 steps ? kp_format(pool, "%s%s", kp_quantity(pool, steps, "step"),
                                   kp_describe_loop(pool, &analysis->explanation))
                       : "taken whole, as one step");
    KP_EACH (warning, analysis->timeline->warnings)
        if (strcmp(warning->kind, "merged-processes") == 0)
            kp_put_block(&check->document, KP_BLOCK_WARNING, NULL, warning->message);
}

static int check_trace(struct check *check, const struct kp_trace_input *input)
{
    KP_SCRATCH(scratch);
    KP_CLEANUP(kp_close_trace) struct kp_trace trace;
    int status = kp_open_input(&trace, input, &check->open);
    if (trace.is_unreadable ||
        (status == KP_EXIT_DONE && kp_refuse_losses(&trace.timeline) != KP_EXIT_DONE)) {
        check->lost++;
        return KP_EXIT_DONE;
    }
    if (status != KP_EXIT_DONE || !trace.analysis.explanation.window.steps.count)
        return status;
    check->processes++;
    print_heading(check, &trace.analysis, &scratch);
    static const struct kp_column columns[] = {
        {NULL, "", KP_CELL_WORDS},
        {NULL, "per step", KP_CELL_WORDS, KP_LABEL},
        {NULL, "budget", KP_CELL_COUNT},
        {NULL, "median", KP_CELL_COUNT},
        {NULL, "most", KP_CELL_COUNT},
        {NULL, "", KP_CELL_WORDS, KP_PROSE},
        {0},
    };
    struct kp_sheet table = {NULL, columns, &scratch};
    KP_EACH (budget, check->budgets) {
        struct kp_step_count count = trace.analysis.counts[budget->counter - kp_counters];
        if (!count.steps)
            status = kp_fail("%s: counting %s needs a step with all its device times, graph nodes "
                             "included; record with --mode full, or limit launches instead",
                             input->name, budget->counter->name);
        check->broken |= breaks(&count, budget->limit);
        add_row(&table, &trace.analysis, budget, &count);
    }
    kp_put_sheet(&check->document, &table);
    return status;
}

static int check_traces(struct check *check, char **operands)
{
    KP_CLEANUP(kp_trace_inputs_deinit) struct kp_trace_inputs inputs = {0};
    struct kp_output output;
    if (kp_collect_operands(&inputs, operands, NULL) != KP_EXIT_DONE ||
        kp_begin_output(&output, NULL) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;
    check->document = (struct kp_document){&kp_text, output.page};
    kp_begin_progress(&inputs);
    int status = KP_EXIT_DONE;
    for (size_t i = 0; i < inputs.all.count && status == KP_EXIT_DONE; i++)
        status = check_trace(check, &inputs.all.items[i]);
    if (status == KP_EXIT_DONE && check->lost) {
        if (!check->processes)
            return kp_finish_output(&output, KP_EXIT_BAD_INPUT);
        kp_finish_partial_output(&output);
        return kp_fail("%zu of %zu traces could not be checked", check->lost, inputs.all.count);
    }
    /* A program that fell back to the CPU would keep every budget. */
    if (status == KP_EXIT_DONE && !check->processes)
        status = kp_fail("%s: no call puts work on a GPU, so there is nothing to check", *operands);
    return kp_finish_output(&output,
                            status == KP_EXIT_DONE && check->broken ? KP_EXIT_FAILED : status);
}

static int run(int argc, char **argv)
{
    struct check check = {0};
    int status = KP_EXIT_DONE;
    for (int option;
         status == KP_EXIT_DONE && (option = kp_read_option(&kp_check_command, argc, argv));) {
        if (!kp_take_window_option(&check.open.window, option, optarg))
            status = add_budget(&check, optarg);
    }
    /* `--max a=1 b=2` names two budgets. */
    char **operands = argv + optind, **last = operands;
    for (char **word = operands; *word && status == KP_EXIT_DONE; word++)
        if (strchr(*word, '=') && !strchr(*word, '/') && access(*word, F_OK) != 0)
            status = add_budget(&check, *word);
        else
            *last++ = *word;
    *last = NULL;
    if (status == KP_EXIT_DONE && (!*operands || !check.budgets.count))
        status = kp_fail("check needs %s; see kprobe check --help",
                         *operands ? "a budget, as --max KEY=N" : "a trace");
    check.open.window.counted = check.open.window.sparing = true;
    /* Ranges are counted as steps only among the calls that are kept. */
    check.open.abridge = !check.open.window.range;
    if (status == KP_EXIT_DONE)
        status = check_traces(&check, operands);
    free(check.budgets.items);
    kp_pool_deinit(&check.pool);
    return status;
}

const struct kp_command kp_check_command = {
    .name = "check",
    .summary = "hold a trace to budgets per step",
    .usage = "TRACE... --max KEY=N... [--loop FILE:LINE | --whole] [--range NAME]",
    .description =
        "Exits with 1 if the median step of any process has more than N of something. A budget of "
        "0 allows none in any step after warm-up. A run with no loop counts as one step.\n"
        "A KEY is launches, graph_launches, syncs, scalar_reads, scalar_writes, allocations or "
        "module_loads; or, with device times, kernels, copies or memsets.",
    .operands = "TRACE",
    .options =
        (const struct kp_option[]){
            {"max", 'M', "KEY=N", "a budget; give as many as you like"},
            KP_WINDOW_OPTIONS("count over the whole run"),
            {0},
        },
    .examples = "kprobe check traces/ --max launches=120 --max scalar_reads=0",
    .run = run,
};
