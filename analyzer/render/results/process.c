#include "analyzer/render/results/process.h"

#include "analyzer/render/phrases.h"
#include "analyzer/render/results/process_sheets.h"
#include "analyzer/util/text.h"

#include <string.h>

enum {
    MOST_DEVICES = 16
};

static void put_findings(struct kp_document *document, const struct kp_analysis *analysis,
                         struct kp_pool *pool)
{
    struct kp_digest digest = kp_digest_findings(pool, analysis);
    size_t shown = KP_MIN(digest.worthwhile.count, document->medium->most_findings);
    for (size_t i = 0; i < shown; i++)
        kp_put_finding(document, digest.worthwhile.items[i].speedup,
                       digest.worthwhile.items[i].text);
    kp_put_remainder(document, digest.worthwhile.count, shown);
    if (digest.nothing)
        kp_put_block(document, KP_BLOCK_FINDING, NULL, digest.nothing);
    if (digest.negligible)
        kp_put_block(document, KP_BLOCK_ASIDE, "Not worth fixing", digest.negligible);
}

static void put_warnings(struct kp_document *document, const struct kp_timeline *timeline)
{
    size_t count = timeline->warnings.count;
    for (size_t i = 0; i < KP_MIN(count, document->medium->most_warnings); i++) {
        const struct kp_warning *warning = &timeline->warnings.items[i];
        if (strcmp(warning->kind, "no-gpu-work") == 0)
            kp_put_block(document, KP_BLOCK_VERDICT, "no GPU work", warning->message);
        else
            kp_put_block(document, KP_BLOCK_WARNING, NULL, warning->message);
    }
    kp_put_remainder(document, count, document->medium->most_warnings);
}

static void put_ledger(struct kp_document *document, const struct kp_analysis *analysis,
                       struct kp_pool *pool)
{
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
    kp_ledger_rows rows = kp_list_accounts(pool, &explanation->ledger);
    KP_EACH (row, rows)
        kp_add_segment(&bar, row->name, row->ns / steps);
    kp_put_bars(document, &bar, 1);
    struct kp_sheet sheet = kp_ledger_sheet(analysis, document->medium, pool);
    kp_put_sheet(document, &sheet);
    const char *notes[] = {kp_describe_devices(pool, analysis),
                           kp_describe_sampling(pool, analysis)};
    for (size_t i = 0; i < KP_COUNT(notes); i++)
        if (*notes[i])
            kp_put_block(document, KP_BLOCK_ASIDE, NULL, notes[i]);
}

static void put_fact(struct kp_document *document, const char *label, const char *value)
{
    if (value)
        kp_put_detail(document, KP_BLOCK_FACT, label, value);
}

static void put_totals(struct kp_document *document, const struct kp_totals *totals,
                       struct kp_pool *pool)
{
    const struct kp_fact facts[] = {{"calls", kp_describe_calls(pool, totals)},
                                    {"GPU", kp_describe_gpu(pool, totals)},
                                    {"host", kp_describe_host(pool, totals)}};
    kp_put_facts(document, "Whole run", facts, KP_COUNT(facts));
}

/* The table's own headings say enough for a brief medium. */
static void put_table(struct kp_document *document, const char *heading, const char *caption,
                      struct kp_sheet sheet)
{
    if (sheet.rows.count)
        kp_put_detail(document, KP_BLOCK_SECTION, heading, caption);
    kp_put_sheet(document, &sheet);
}

static void put_set_up(struct kp_document *document, const struct kp_analysis *analysis,
                       struct kp_pool *pool)
{
    static const char *const properties[][2] = {
        {"Driver", "driver"}, {"CUPTI", "cupti"}, {"Python", "python"}, {"Rank", "rank"}};
    const struct kp_timeline *timeline = analysis->timeline;
    kp_put_detail(document, KP_BLOCK_SECTION, "Versions and hardware", NULL);
    put_fact(document, "Command", analysis->command);
    for (size_t i = 0; i < KP_MIN(timeline->devices.count, MOST_DEVICES); i++) {
        const struct kp_device *device = &timeline->devices.items[i];
        const char *size =
            device->multiprocessors
                ? kp_format(pool, ", %s",
                            kp_quantity(pool, device->multiprocessors, "multiprocessor"))
                : "";
        put_fact(document, kp_format(pool, "GPU %u", device->ordinal),
                 kp_format(pool, "%s%s", device->name ? device->name : "unnamed", size));
    }
    for (size_t i = 0; i < KP_COUNT(properties); i++)
        put_fact(document, properties[i][0], kp_property(timeline, properties[i][1]));
    const char *version = kp_property(timeline, "kprobe"), *mode = kp_property(timeline, "mode");
    put_fact(document, "Recorded by",
             timeline->tool    ? timeline->tool
             : version && mode ? kp_format(pool, "kprobe %s in %s mode", version, mode)
                               : NULL);
    put_fact(document, "Reported by", "kprobe " KP_VERSION);
    put_fact(document, "Trace", basename(timeline->path));
}

void kp_put_process(struct kp_document *document, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    struct kp_pool *pool = &scratch;
    const struct kp_medium *medium = document->medium;
    const struct kp_explanation *explanation = &analysis->explanation;
    bool explained = explanation->window.steps.count;
    kp_put_block(document, KP_BLOCK_TITLE, kp_describe_process(pool, analysis),
                 kp_describe_window(pool, explanation));
    if (explained) {
        kp_put_block(document, KP_BLOCK_VERDICT, kp_verdict_names[explanation->verdict],
                     kp_describe_verdict(pool, explanation));
        /* With no heading and no chart, the ledger is short enough to come before the advice. */
        if (medium->brief)
            put_ledger(document, analysis, pool);
        put_findings(document, analysis, pool);
    }
    put_warnings(document, analysis->timeline);
    if (explained && !medium->brief)
        put_ledger(document, analysis, pool);
    if (explained && medium->charts)
        medium->charts(document, analysis);
    if (kp_has_gpu_work(analysis->timeline))
        put_totals(document, &analysis->totals, pool);
    else if (medium->brief)
        return;
    put_table(document, "Source lines",
              "Over the whole run. Between is the host's time before the line's calls.",
              kp_sites_sheet(analysis, medium, pool));
    put_table(
        document, "Kernels",
        "Over the whole run. A tilde marks an estimate, or the most frequent of several shapes.",
        kp_kernels_sheet(analysis, medium, pool));
    if (medium->charts)
        put_table(document, "Driver calls", "Over the whole run, waiting included.",
                  kp_calls_sheet(analysis, medium, pool));
    put_set_up(document, analysis, pool);
}
