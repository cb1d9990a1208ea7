#include "analyzer/render/results/process.h"

#include "analyzer/render/results/loops.h"
#include "analyzer/render/results/views.h"
#include "analyzer/util/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_DEVICES = 16
};

const char *kp_describe_process(struct kp_pool *pool, const struct kp_analysis *analysis)
{
    const struct kp_timeline *timeline = analysis->timeline;
    const char *command = analysis->command ? analysis->brief_command : timeline->path;
    if (timeline->tool && !analysis->command)
        command = basename(command);
    const char *text = kp_short_command(pool, command);
    if (timeline->tool)
        text = kp_format(pool, "%s · %s", text, timeline->tool);
    if (analysis->rank != KP_UNKNOWN)
        text = kp_format(pool, "%s · rank %" PRId64, text, analysis->rank);
    if (timeline->devices.count)
        text = kp_format(pool, "%s · %s", text, timeline->devices.items[0].name);
    if (timeline->devices.count > 1)
        text = kp_format(pool, "%s and %zu more", text, timeline->devices.count - 1);
    return text;
}

static const char *describe_window(struct kp_pool *pool, const struct kp_explanation *explanation)
{
    const struct kp_window *window = &explanation->window;
    if (!window->steps.count)
        return "";
    if (!window->loop_steps)
        return kp_format(pool, "%s, %s", kp_duration(pool, window->duration),
                         window->sampled ? "in excerpts" : "taken whole");
    const char *untraced = explanation->untraced_step_ns == KP_UNKNOWN
                               ? ""
                               : kp_format(pool, " (%s without kprobe)",
                                           kp_duration(pool, explanation->untraced_step_ns));
    return kp_format(pool, "%s of %s%s%s · start-up %s",
                     kp_quantity(pool, window->loop_steps, "step"),
                     kp_duration(pool, window->median_step), untraced,
                     kp_describe_loop(pool, explanation), kp_duration(pool, window->startup));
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

static void put_fact(struct kp_document *document, const char *label, const char *value)
{
    if (value)
        kp_put_detail(document, KP_BLOCK_FACT, label, value);
}

static const char *describe_estimate(struct kp_pool *pool, const struct kp_totals *totals)
{
    const char *text = totals->between_windows
                           ? kp_format(pool, "estimated for %s between the timed windows",
                                       kp_quantity(pool, totals->between_windows, "operation"))
                           : "kernels inside graphs are estimated from the replays opened up";
    return totals->never_timed ? kp_format(pool, "%s, but for %s of kernels never timed", text,
                                           kp_quantity(pool, totals->never_timed, "launch"))
                               : text;
}

static const char *describe_calls(struct kp_pool *pool, const struct kp_totals *totals)
{
    const struct kp_call_counts *counts = &totals->counts;
    const char *launches = kp_quantity(pool, counts->launches, "launch");
    if (counts->graph_launches)
        launches = kp_format(pool, "%s, %s", launches,
                             kp_quantity(pool, counts->graph_launches, "graph launch"));
    return kp_format(pool, "%s, %s, %s, %s", launches,
                     kp_quantity(pool, counts->scalar_reads, "scalar read"),
                     kp_quantity(pool, counts->scalar_writes, "scalar write"),
                     kp_quantity(pool, counts->syncs, "sync"));
}

static const char *describe_gpu(struct kp_pool *pool, const struct kp_totals *totals)
{
    if (totals->span_ns <= 0)
        return "not timed";
    const uint64_t *timed = totals->operations;
    const char *operations =
        kp_format(pool, "%s, %s, %s", kp_quantity(pool, timed[KP_OPERATION_KERNEL], "kernel"),
                  kp_quantity(pool, timed[KP_OPERATION_COPY], "copy"),
                  kp_quantity(pool, timed[KP_OPERATION_MEMSET], "memset"));
    if (timed[KP_OPERATION_GRAPH])
        operations = kp_format(pool, "%s, %s", operations,
                               kp_quantity(pool, timed[KP_OPERATION_GRAPH], "whole graph"));
    const char *busy = kp_format(pool, "busy %s%.1f%% of %s", totals->between_windows ? "~" : "",
                                 100.0 * (double)totals->busy_ns / (double)totals->span_ns,
                                 kp_duration(pool, totals->span_ns));
    return totals->estimated ? kp_format(pool, "%s (%s); timed: %s", busy,
                                         describe_estimate(pool, totals), operations)
                             : kp_format(pool, "%s: %s", busy, operations);
}

static const char *describe_host(struct kp_pool *pool, const struct kp_totals *totals)
{
    const struct kp_spread *gaps = &totals->host_gaps;
    if (!gaps->count)
        return NULL;
    return kp_format(pool, "%s in calls, %s between them (median %s, p90 %s, p99 %s)",
                     kp_duration(pool, totals->counts.call_ns),
                     kp_duration(pool, totals->counts.host_ns), kp_duration(pool, gaps->median),
                     kp_duration(pool, gaps->p90), kp_duration(pool, gaps->p99));
}

static void put_totals(struct kp_document *document, const struct kp_analysis *analysis,
                       struct kp_pool *pool)
{
    const struct kp_totals *totals = &analysis->totals;
    const struct kp_fact facts[] = {
        {"calls", describe_calls(pool, totals)},
        {kp_runs_on_cpu(analysis->timeline) ? "work" : "GPU", describe_gpu(pool, totals)},
        {"host", describe_host(pool, totals)}};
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
        put_fact(document, device->is_cpu ? "Device" : kp_format(pool, "GPU %u", device->ordinal),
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

void kp_put_process(struct kp_document *document, const struct kp_analysis *analysis,
                    const struct kp_views *views)
{
    KP_SCRATCH(scratch);
    struct kp_pool *pool = &scratch;
    const struct kp_medium *medium = document->medium;
    const struct kp_explanation *explanation = &analysis->explanation;
    bool explained = explanation->window.steps.count;
    kp_put_block(document, KP_BLOCK_TITLE, kp_describe_process(pool, analysis),
                 describe_window(pool, explanation));
    if (explained) {
        kp_put_loops(document, analysis);
        kp_put_verdict(document, analysis);
    }
    if (explained && views) {
        put_warnings(document, analysis->timeline);
        kp_put_views(document, analysis, views);
        return;
    }
    if (explained) {
        /* With no heading and no chart, the ledger is short enough to come before the advice. */
        if (medium->brief)
            kp_put_ledger(document, analysis);
        kp_put_findings(document, analysis);
    }
    put_warnings(document, analysis->timeline);
    if (explained && !medium->brief)
        kp_put_ledger(document, analysis);
    if (explained && medium->flame)
        kp_put_flame_and_source(document, analysis);
    if (explained && medium->charts)
        medium->charts(document, analysis);
    if (kp_has_gpu_work(analysis->timeline))
        put_totals(document, analysis, pool);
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
