/* What a report says first: the verdict, where a step's time goes, and what to fix. */
#include "analyzer/render/results/process.h"

#include "analyzer/explain/tree/code.h"
#include "analyzer/render/results/loops.h"
#include "analyzer/render/results/program.h"
#include "analyzer/util/text.h"

#include <math.h>

enum {
    NEGLIGIBLE_ROWS = 4,
    NAMED_CALLS = 4
};

/* A mean this many times the median, or the reverse, would look like a mistake. */
static const double uneven_steps = 1.3;

/* The shares of a step from which the verdict's sentence would mislead without naming these. */
static const double notable_pauses = 0.25, notable_communication = 0.05, notable_copies = 0.1,
                    notable_holds = 0.1, notable_driver = 0.2;

struct account {
    const char *name, *meaning;
    int64_t ns;
};

/* Without the probe, as the verdict's shares are. */
static double percent_of_window(const struct kp_explanation *explanation, int64_t ns)
{
    int64_t untraced = explanation->window.duration - explanation->ledger.ns[KP_ACCOUNT_PROBE];
    return fmin(100 * (double)ns / (double)KP_MAX(untraced, 1), 100);
}

/* Devices that take turns can fill a step between them while each one mostly waits. */
static const char *describe_work(struct kp_pool *pool, const struct kp_analysis *analysis,
                                 const char *unit)
{
    const struct kp_explanation *explanation = &analysis->explanation;
    size_t devices = analysis->timeline->devices.count;
    int64_t busiest = 0;
    for (size_t i = 0; i < devices; i++)
        busiest = KP_MAX(busiest, explanation->busy_by_device[i]);
    if (kp_runs_on_cpu(analysis->timeline))
        return kp_format(pool, "kernels run for %.0f%% of %s",
                         percent_of_window(explanation, explanation->busy_ns), unit);
    return kp_format(pool, "the %sGPU works %.0f%% of %s", devices > 1 ? "busiest " : "",
                     percent_of_window(explanation, devices > 1 ? busiest : explanation->busy_ns),
                     unit);
}

/* Only where the advice is a graph, and that would seem to do better than native code. */
static const char *describe_graph_floor(struct kp_pool *pool,
                                        const struct kp_explanation *explanation)
{
    KP_EACH (finding, explanation->findings)
        if (finding->captures && !kp_is_negligible(finding) &&
            (double)explanation->graph_step_ns * KP_WORTHWHILE <
                (double)explanation->native_step_ns)
            return kp_format(pool, ", or %s as one graph",
                             kp_duration(pool, explanation->graph_step_ns));
    return "";
}

static const char *describe_verdict(struct kp_pool *pool, const struct kp_analysis *analysis)
{
    const struct kp_explanation *explanation = &analysis->explanation;
    const struct kp_window *window = &explanation->window;
    const struct kp_shares *shares = &explanation->shares;
    const char *unit = window->loop_steps ? "each step" : "the time";
    if (explanation->verdict == KP_STARTUP)
        return kp_format(
            pool,
            "initialisation and first uses take %.0f%% of the time, and no step repeats; "
            "to see steady speed, run the work five times or more",
            100 * shares->startup);
    const char *remedy =
        explanation->foreign ? "record all of the device's work" : "record in full mode";
    if (window->unbounded)
        return kp_format(pool, "the device was not timed and the program never waits for it; %s",
                         remedy);
    if (explanation->busy_ns == KP_UNKNOWN)
        return kp_format(pool,
                         "the host works %.0f%% of %s and is blocked for %.0f%%; %s "
                         "to see the %s side and what a fix would gain",
                         100 * shares->host, unit, 100 * shares->unattributed, remedy,
                         kp_runs_on_cpu(analysis->timeline) ? "kernels'" : "GPU's");

    const char *text = describe_work(pool, analysis, unit);
    double pauses = percent_of_window(explanation, explanation->ledger.queued_latency);
    if (explanation->verdict == KP_GPU_BOUND && pauses >= 100 * notable_pauses)
        text = kp_format(pool, "%s, and pauses between queued operations for %.0f%%", text, pauses);
    if (explanation->verdict == KP_COPY_BOUND)
        text = kp_format(pool, "copies take %.0f%% of %s", 100 * shares->copy, unit);
    if (explanation->verdict == KP_MIXED)
        text = kp_format(pool, "the host holds %.0f%% of %s, kernels %.0f%% and copies %.0f%%",
                         100 * shares->host, unit, 100 * shares->gpu, 100 * shares->copy);
    if (shares->unattributed >= notable_holds)
        return kp_format(pool,
                         "%s; for %.0f%%, work waits for something that the trace does not show, "
                         "such as an earlier backlog or another process",
                         text, 100 * shares->unattributed);
    if (shares->communication >= notable_communication)
        return kp_format(pool, "%s; communication, with any wait for other ranks, takes %.0f%%",
                         text, 100 * shares->communication);
    if (explanation->native_step_ns == KP_UNKNOWN || explanation->native_step_ns == 0)
        return text;
    return kp_format(pool, "%s; the same %s launched natively would take %s%s", text,
                     shares->copy >= notable_copies ? "kernels and copies" : "kernels",
                     kp_duration(pool, explanation->native_step_ns),
                     describe_graph_floor(pool, explanation));
}

void kp_put_verdict(struct kp_document *document, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    kp_put_block(document, KP_BLOCK_VERDICT,
                 kp_verdict_word(analysis->timeline, analysis->explanation.verdict),
                 describe_verdict(&scratch, analysis));
}

static const char *describe_sample(struct kp_pool *pool, const struct kp_analysis *analysis)
{
    const struct kp_window *window = &analysis->explanation.window;
    const struct kp_timeline *timeline = analysis->timeline;
    if (!window->sampled)
        return "";
    const char *excerpts =
        kp_format(pool, "excerpts (%s of %s)", kp_number(pool, timeline->calls.count),
                  kp_quantity(pool, analysis->totals.calls, "call"));
    if (!window->loop_steps)
        return kp_format(pool, "The ledger and the gains are from %s. --whole reads it all.",
                         excerpts);
    const char *steps =
        kp_quantity(pool, window->steps.count, timeline->windowed ? "timed step" : "step");
    return timeline->survey
               ? kp_format(pool,
                           "Times per step and the gains are estimated from %s in %s. "
                           "Stalls and recompiles were looked for everywhere.",
                           steps, excerpts)
               : kp_format(pool,
                           "The ledger and the gains are from %s. Stalls and recompiles were "
                           "looked for in all.",
                           steps);
}

static const char *describe_sampling(struct kp_pool *pool, const struct kp_analysis *analysis)
{
    const struct kp_window *window = &analysis->explanation.window;
    const char *sample = describe_sample(pool, analysis);
    int64_t mean = window->duration / (int64_t)KP_MAX(kp_steps_counted(window), 1);
    double ratio = (double)mean / (double)KP_MAX(window->median_step, 1);
    if (!window->loop_steps || fmax(ratio, 1 / ratio) <= uneven_steps)
        return sample;
    return kp_format(pool,
                     "The ledger adds up to its steps' mean, %s; the heading has the median.%s%s",
                     kp_duration(pool, mean), *sample ? " " : "", sample);
}

static const char *describe_devices(struct kp_pool *pool, const struct kp_analysis *analysis)
{
    const struct kp_explanation *explanation = &analysis->explanation;
    const struct kp_timeline *timeline = analysis->timeline;
    if (timeline->devices.count < 2 || !explanation->busy_by_device)
        return "";
    const char *text = "Busy:";
    for (size_t i = 0; i < timeline->devices.count; i++)
        text = kp_format(pool, "%s GPU %u %.0f%%%c", text, timeline->devices.items[i].ordinal,
                         percent_of_window(explanation, explanation->busy_by_device[i]),
                         i + 1 < timeline->devices.count ? ',' : '.');
    return text;
}

static int compare_accounts(const void *left, const void *right)
{
    const struct account *a = left, *b = right;
    return KP_ORDER(b->ns, a->ns);
}

/* "Other driver calls" says nothing, so where they matter they are named. */
static const char *describe_driver(struct kp_pool *pool, const struct kp_explanation *explanation)
{
    KP_SCRATCH_MAP(numbers);
    KP_ARRAY(struct account) functions = {0};
    int64_t total = explanation->ledger.ns[KP_ACCOUNT_DRIVER],
            steps = (int64_t)kp_steps_counted(&explanation->window);
    if (percent_of_window(explanation, total) < 100 * notable_driver)
        return "";
    KP_EACH (row, explanation->program.rows)
        if (row->account == KP_ACCOUNT_DRIVER && row->name) {
            struct account *function =
                KP_AT_IN(pool, functions, kp_map_number(&numbers, (uintptr_t)row->name) - 1);
            *function = (struct account){row->name, NULL, function->ns + row->ns};
        }
    KP_SORT(functions, compare_accounts);
    const char *text = "";
    for (size_t i = 0; i < KP_MIN(functions.count, NAMED_CALLS) &&
                       (double)functions.items[i].ns >= 2 * KP_NOTABLE_SHARE * (double)total;
         i++)
        text = kp_format(pool, "%s%s%s %s", text,
                         i ? ", " : "Inside driver: ", functions.items[i].name,
                         kp_duration(pool, functions.items[i].ns / steps));
    return *text ? kp_format(pool, "%s.", text) : "";
}

/* Largest first, with communication split off from `kernel`. */
static struct account *list_accounts(struct kp_pool *pool, const struct kp_ledger *ledger)
{
    struct account *rows = KP_NEW(pool, struct account, KP_ACCOUNT_COUNT + 1);
    for (int i = 0; i < KP_ACCOUNT_COUNT; i++)
        rows[i] = (struct account){kp_account_descriptions[i].name,
                                   kp_account_descriptions[i].meaning, ledger->ns[i]};
    rows[KP_ACCOUNT_KERNEL].ns -= ledger->communication;
    rows[KP_ACCOUNT_COUNT] = (struct account){
        "communication", "kernels that exchange data between GPUs", ledger->communication};
    kp_sort(rows, KP_ACCOUNT_COUNT + 1, sizeof *rows, compare_accounts);
    return rows;
}

struct kp_sheet kp_ledger_sheet(const struct kp_analysis *analysis, const struct kp_medium *medium,
                                struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {"account", "account", KP_CELL_ACCOUNT, KP_LABEL},
        {"step_ns", "time", KP_CELL_TIME},
        {"window_ns", NULL, KP_CELL_TIME},
        {"share", "share", KP_CELL_SHARE},
        {NULL, NULL, KP_CELL_BAR},
        {NULL, "spent", KP_CELL_WORDS, KP_PROSE},
        {0},
    };
    const struct kp_window *window = &analysis->explanation.window;
    struct kp_sheet sheet = {"ledger", columns, pool, .obvious = true};
    const struct account *rows = list_accounts(pool, &analysis->explanation.ledger);
    for (const struct account *row = rows; row <= rows + KP_ACCOUNT_COUNT; row++) {
        struct kp_cell share = kp_real_cell((double)row->ns / (double)window->duration);
        if (medium->brief ? share.number >= KP_NOTABLE_SHARE : row->ns != 0)
            KP_SHEET_ROW(&sheet, kp_text_cell(row->name),
                         kp_integer_cell(row->ns / (int64_t)kp_steps_counted(window)),
                         kp_integer_cell(row->ns), share, share, kp_text_cell(row->meaning));
    }
    return sheet;
}

void kp_put_ledger(struct kp_document *document, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    struct kp_pool *pool = &scratch;
    const struct kp_explanation *explanation = &analysis->explanation;
    const struct kp_window *window = &explanation->window;
    int64_t steps = (int64_t)kp_steps_counted(window);
    const char *subject =
        window->loop_steps
            ? kp_format(pool, "the mean step of %s", kp_duration(pool, window->duration / steps))
            : kp_duration(pool, window->duration);
    kp_put_detail(document, KP_BLOCK_SECTION, "Where the time goes",
                  kp_format(pool, "The critical path through %s.", subject));
    struct kp_bar bar = {0};
    const struct account *rows = list_accounts(pool, &explanation->ledger);
    for (const struct account *row = rows; row <= rows + KP_ACCOUNT_COUNT; row++)
        kp_add_segment(&bar, row->name, row->ns / steps);
    kp_put_bars(document, &bar, 1);
    struct kp_sheet sheet = kp_ledger_sheet(analysis, document->medium, pool);
    kp_put_sheet(document, &sheet);
    const char *notes[] = {describe_driver(pool, explanation), describe_devices(pool, analysis),
                           describe_sampling(pool, analysis)};
    for (size_t i = 0; i < KP_COUNT(notes); i++)
        if (*notes[i])
            kp_put_block(document, KP_BLOCK_ASIDE, NULL, notes[i]);
    kp_put_occasions(document, analysis);
    kp_put_program(document, analysis);
}

static void put_finding(struct kp_document *document, const struct kp_analysis *analysis,
                        const struct kp_finding *finding, const char *together)
{
    KP_SCRATCH(scratch);
    struct kp_pool *pool = &scratch;
    const struct kp_position *position = &analysis->sites.all.items[finding->site].position;
    const char *code = kp_code_at(analysis->timeline, position, pool);
    const char *via = kp_describe_via(pool, &analysis->stacks, finding);
    bool said = kp_is_about_work(finding) && finding > analysis->explanation.findings.items &&
                finding[-1].advice == finding->advice;
    kp_put_finding(
        document, finding->speedup,
        kp_format(pool, "%s%s%s%s", finding->summary, said ? "" : " ", said ? "" : finding->advice,
                  together ? kp_format(pool, " With the other such lines fixed too: %s.", together)
                           : ""));
    if (code)
        kp_put_block(document, KP_BLOCK_QUOTE, kp_format(pool, "%u", position->line), code);
    if (via)
        kp_put_block(document, KP_BLOCK_VIA, "via", via);
    if (document->medium->links && kp_place_of(position))
        document->medium->links(document, kp_place_of(position));
}

static const char *describe_no_fix(struct kp_pool *pool, const struct kp_explanation *explanation)
{
    if (explanation->verdict != KP_GPU_BOUND)
        return kp_format(pool, "No single fix was found that gains %s.",
                         kp_times(pool, KP_WORTHWHILE));
    return explanation->shares.communication * 2 >= explanation->shares.gpu
               ? "No overhead is worth fixing: the time is in communication, or in other ranks."
               : "No overhead is worth fixing: only faster kernels will help.";
}

/* Fixing a rule's lines together is mentioned once, if it gains clearly more than one alone. */
void kp_put_findings(struct kp_document *document, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    struct kp_pool *pool = &scratch;
    size_t worthwhile = 0, negligible = 0, most = document->medium->most_findings;
    const char *rest = "";
    const struct kp_rule *noted = NULL;
    bool any_fix = false;
    KP_EACH (finding, analysis->explanation.findings)
        any_fix |= !kp_is_negligible(finding) && !kp_is_about_work(finding);
    if (!any_fix)
        kp_put_block(document, KP_BLOCK_FINDING, NULL,
                     describe_no_fix(pool, &analysis->explanation));
    KP_EACH (finding, analysis->explanation.findings) {
        const char *together = NULL;
        if (finding->rule != noted && finding->together >= finding->speedup * KP_WORTHWHILE) {
            together = kp_times(pool, finding->together);
            noted = finding->rule;
        }
        if (!kp_is_negligible(finding)) {
            if (worthwhile++ < most)
                put_finding(document, analysis, finding, together);
        } else if (negligible++ < NEGLIGIBLE_ROWS) {
            rest = kp_format(
                pool, "%s%s%s at %s (%s%s)", rest, *rest ? "; " : "", kp_rule_name(finding->rule),
                kp_site_label(pool, &analysis->sites.all.items[finding->site]),
                kp_times(pool, finding->speedup),
                together ? kp_format(pool, " alone, %s with the other such lines", together) : "");
        }
    }
    kp_put_remainder(document, worthwhile, most);
    if (negligible > NEGLIGIBLE_ROWS)
        rest = kp_format(pool, "%s; %zu more", rest, negligible - NEGLIGIBLE_ROWS);
    if (negligible)
        kp_put_block(document, KP_BLOCK_ASIDE, "Not worth fixing", rest);
}
