#include "analyzer/render/text_answer.h"

#include "analyzer/render/layout.h"
#include "analyzer/render/phrases.h"
#include "analyzer/util/text.h"

#include <ctype.h>
#include <math.h>

enum {
    FINDING_ROWS = 5,
    NEGLIGIBLE_ROWS = 4
};

static void print_verdict(FILE *out, struct kp_pool *pool, const struct kp_explanation *explanation)
{
    char *lead = kp_format(pool, "%s  ", kp_verdict_names[explanation->verdict]);
    for (char *at = lead; *at; at++)
        *at = (char)toupper(*at);
    fputc('\n', out);
    kp_print_paragraph(out, lead, kp_describe_verdict(pool, explanation));
}

/* Accounts under half a percent are left to the JSON report. */
static void print_ledger(FILE *out, struct kp_pool *pool, const struct kp_explanation *explanation)
{
    const struct kp_window *window = &explanation->window;
    const int64_t *ns = explanation->ledger.ns;
    int64_t steps = (int64_t)kp_steps_counted(window);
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
                     kp_bar(pool, share), kp_account_descriptions[largest].meaning);
    }
    fputc('\n', out);
    kp_table_print(&table, out);
}

static void print_findings(FILE *out, struct kp_pool *pool, const struct kp_analysis *analysis)
{
    const kp_findings *findings = &analysis->explanation.findings;
    size_t worthwhile = 0, negligible = 0;
    const char *rest = "";
    const struct kp_rule *noted = NULL;
    fputc('\n', out);
    KP_EACH (finding, *findings) {
        const char *note = finding->rule == noted ? "" : kp_together_note(pool, finding);
        noted = *note ? finding->rule : noted;
        if (!kp_is_negligible(finding)) {
            if (++worthwhile > FINDING_ROWS)
                continue;
            const char *lead =
                kp_format(pool, "  %zu. %-6s ", worthwhile,
                          isnan(finding->speedup) ? "" : kp_times(pool, finding->speedup));
            kp_print_paragraph(out, lead,
                               kp_format(pool, "%s %s%s", finding->summary, finding->advice, note));
        } else if (++negligible <= NEGLIGIBLE_ROWS) {
            rest = kp_format(pool, "%s%s%s at %s (%s%s)", rest, *rest ? "; " : "",
                             kp_rule_name(finding->rule),
                             kp_site_label(pool, &analysis->sites.all.items[finding->site]),
                             kp_times(pool, finding->speedup),
                             *note ? kp_format(pool, " alone, %s with the other such lines",
                                               kp_times(pool, finding->together))
                                   : "");
        }
    }
    if (worthwhile > FINDING_ROWS)
        fprintf(out, "  and %zu more in --format json\n", worthwhile - FINDING_ROWS);
    if (!worthwhile)
        fprintf(out, "  %s\n", kp_nothing_to_fix(analysis->explanation.verdict));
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
    const char *sampling = kp_describe_sampling(&scratch, analysis);
    if (*sampling)
        kp_print_paragraph(out, "  ", sampling);
    print_findings(out, &scratch, analysis);
}
