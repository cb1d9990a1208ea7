#include "analyzer/render/text_answer.h"

#include "analyzer/render/layout.h"
#include "analyzer/util/text.h"

#include <ctype.h>
#include <math.h>

enum {
    BAR_COLUMNS = 24,
    FINDING_ROWS = 5,
    NEGLIGIBLE_ROWS = 4
};

const char *kp_describe_window(struct kp_pool *pool, const struct kp_explanation *explanation)
{
    const struct kp_window *window = &explanation->window;
    if (!window->steps.count)
        return "";
    if (!window->loop_steps)
        return kp_format(pool, "%s, taken whole", kp_duration(pool, window->duration));
    const char *untraced = explanation->untraced_step_ns == KP_UNKNOWN
                               ? ""
                               : kp_format(pool, " (%s without kprobe)",
                                           kp_duration(pool, explanation->untraced_step_ns));
    return kp_format(
        pool, "%s of %s%s · start-up %s", kp_quantity(pool, window->loop_steps, "step"),
        kp_duration(pool, window->median_step), untraced, kp_duration(pool, window->startup));
}

static const char *explain_verdict(struct kp_pool *pool, const struct kp_explanation *explanation)
{
    const struct kp_window *window = &explanation->window;
    const struct kp_shares *shares = &explanation->shares;
    const char *unit = window->loop_steps ? "each step" : "the time";
    if (explanation->verdict == KP_STARTUP)
        return kp_format(
            pool,
            "initialisation and first uses take %.0f%% of the time, and no step repeats; "
            "to see steady speed, run the work five times or more",
            100 * shares->startup);
    if (window->unbounded)
        return "the device was not timed and the program never waits for it; record in full mode";
    if (explanation->busy_ns == KP_UNKNOWN)
        return kp_format(
            pool,
            "the host works %.0f%% of %s and is blocked for %.0f%%; record in full mode "
            "to see the GPU's side and what a fix would gain",
            100 * shares->host, unit, 100 * shares->unattributed);

    int64_t untraced = KP_MAX(window->duration - explanation->ledger.ns[KP_ACCOUNT_PROBE], 1);
    const char *text =
        kp_format(pool, "the GPU works %.0f%% of %s",
                  fmin(100 * (double)explanation->busy_ns / (double)untraced, 100), unit);
    if (explanation->verdict == KP_COPY_BOUND)
        text = kp_format(pool, "copies take %.0f%% of %s", 100 * shares->copy, unit);
    if (explanation->verdict == KP_MIXED)
        text = kp_format(pool, "the host holds %.0f%% of %s, kernels %.0f%% and copies %.0f%%",
                         100 * shares->host, unit, 100 * shares->gpu, 100 * shares->copy);
    if (explanation->native_step_ns == KP_UNKNOWN || explanation->native_step_ns == 0)
        return text;
    return kp_format(pool, "%s; the same %s launched natively would take %s", text,
                     shares->copy >= 0.1 ? "kernels and copies" : "kernels",
                     kp_duration(pool, explanation->native_step_ns));
}

static void print_verdict(FILE *out, struct kp_pool *pool, const struct kp_explanation *explanation)
{
    char *lead = kp_format(pool, "%s  ", kp_verdict_names[explanation->verdict]);
    for (char *at = lead; *at; at++)
        *at = (char)toupper(*at);
    fputc('\n', out);
    kp_print_paragraph(out, lead, explain_verdict(pool, explanation));
}

static const char *bar(struct kp_pool *pool, double share)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    long length = KP_MAX(lround(share * BAR_COLUMNS * 8), 1);
    const char *text = eighths[length % 8];
    for (; length >= 8; length -= 8)
        text = kp_format(pool, "█%s", text);
    return text;
}

/* Accounts under half a percent are left to the JSON report. */
static void print_ledger(FILE *out, struct kp_pool *pool, const struct kp_explanation *explanation)
{
    const struct kp_window *window = &explanation->window;
    const int64_t *ns = explanation->ledger.ns;
    int64_t steps = window->loop_steps ? (int64_t)window->steps.count : 1;
    struct kp_table table = {.pool = pool, .alignment = "lrrll"};
    bool shown[KP_ACCOUNT_COUNT] = {0};
    for (;;) {
        int largest = -1;
        for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
            if (!shown[account] && (largest < 0 || ns[account] > ns[largest]))
                largest = account;
        double share = largest < 0 ? 0 : (double)ns[largest] / (double)KP_MAX(window->duration, 1);
        if (share < 0.005)
            break;
        shown[largest] = true;
        kp_table_row(&table, kp_account_descriptions[largest].name,
                     kp_duration(pool, ns[largest] / steps), kp_format(pool, "%.0f%%", 100 * share),
                     bar(pool, share), kp_account_descriptions[largest].meaning);
    }
    fputc('\n', out);
    kp_table_print(&table, out);
}

static const char *times(struct kp_pool *pool, double speedup)
{
    return kp_format(pool, "%.*fx", speedup >= 9.95 ? 0 : speedup >= 1.495 ? 1 : 2, speedup);
}

/* Mentioned when fixing a rule's lines together gains clearly more than this one alone. */
static const char *together_note(struct kp_pool *pool, const struct kp_finding *finding)
{
    return finding->together >= finding->speedup * KP_WORTHWHILE
               ? kp_format(pool, " With the other such lines fixed too: %s.",
                           times(pool, finding->together))
               : "";
}

static void print_findings(FILE *out, struct kp_pool *pool, const struct kp_analysis *analysis)
{
    const kp_findings *findings = &analysis->explanation.findings;
    size_t worthwhile = 0, negligible = 0;
    const char *rest = "";
    const struct kp_rule *noted = NULL;
    fputc('\n', out);
    KP_EACH (finding, *findings) {
        const char *note = finding->rule == noted ? "" : together_note(pool, finding);
        noted = *note ? finding->rule : noted;
        if (!kp_is_negligible(finding)) {
            if (++worthwhile > FINDING_ROWS)
                continue;
            const char *lead =
                kp_format(pool, "  %zu. %-6s ", worthwhile,
                          isnan(finding->speedup) ? "" : times(pool, finding->speedup));
            kp_print_paragraph(out, lead,
                               kp_format(pool, "%s %s%s", finding->summary, finding->advice, note));
        } else if (++negligible <= NEGLIGIBLE_ROWS) {
            rest = kp_format(pool, "%s%s%s at %s (%s%s)", rest, *rest ? "; " : "",
                             kp_rule_name(finding->rule),
                             kp_site_label(pool, &analysis->sites.all.items[finding->site]),
                             times(pool, finding->speedup),
                             *note ? kp_format(pool, " alone, %s with the other such lines",
                                               times(pool, finding->together))
                                   : "");
        }
    }
    if (worthwhile > FINDING_ROWS)
        fprintf(out, "  and %zu more in --format json\n", worthwhile - FINDING_ROWS);
    if (!worthwhile && analysis->explanation.verdict == KP_GPU_BOUND)
        fputs("  No overhead is worth fixing: only faster kernels will help.\n", out);
    else if (!worthwhile)
        fputs("  No single fix was found that gains 1.05x.\n", out);
    if (negligible > NEGLIGIBLE_ROWS)
        rest = kp_format(pool, "%s; %zu more", rest, negligible - NEGLIGIBLE_ROWS);
    if (negligible)
        kp_print_paragraph(out, "  Not worth fixing: ", rest);
}

void kp_print_answer(FILE *out, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    if (!analysis->explanation.window.steps.count)
        return;
    print_verdict(out, &scratch, &analysis->explanation);
    print_ledger(out, &scratch, &analysis->explanation);
    print_findings(out, &scratch, analysis);
}
