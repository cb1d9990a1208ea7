#include "analyzer/render/results/report.h"

#include "analyzer/render/phrases.h"
#include "analyzer/render/results/job.h"
#include "analyzer/render/results/process.h"
#include "analyzer/render/results/process_sheets.h"
#include "analyzer/util/text.h"

#include <string.h>

/* A process's part of the report. It is held back, since the overview comes before it. */
struct chapter {
    const char *label, *summary, *text;
};

struct report {
    struct kp_document document;
    const char *title;
    bool is_job;
    KP_ARRAY(struct chapter) chapters;
    size_t bytes, processes;
    struct kp_sheet overview;
    struct kp_pool pool;
};

static struct report *begin(FILE *out, const struct kp_medium *medium)
{
    struct report *report = kp_checked(calloc(1, sizeof *report));
    report->document = (struct kp_document){medium, out};
    report->title = "kprobe";
    return report;
}

static void *begin_html(FILE *out)
{
    return begin(out, &kp_html);
}

static void *begin_markdown(FILE *out)
{
    return begin(out, &kp_markdown);
}

static void add_chapter(struct report *report, const struct kp_analysis *analysis)
{
    struct kp_pool *pool = &report->pool;
    char *text;
    size_t size;
    struct kp_document part = {report->document.medium, kp_checked(open_memstream(&text, &size))};
    kp_put_process(&part, analysis);
    fclose(part.out);
    kp_pool_adopt(pool, text);
    report->bytes += size;
    if (report->chapters.count && report->bytes > part.medium->most_bytes)
        return;
    const char *process = kp_describe_process(pool, analysis);
    report->title = report->chapters.count ? report->title : process;
    KP_PUSH(report->chapters,
            (struct chapter){kp_format(pool, "%s", basename(analysis->timeline->path)),
                             kp_format(pool, "%s · %s", process,
                                       kp_verdict_names[analysis->explanation.verdict]),
                             text});
}

static void add(void *state, const struct kp_analysis *analysis)
{
    struct report *report = state;
    const struct kp_medium *medium = report->document.medium;
    if (report->processes++ < medium->most_processes && report->bytes < medium->most_bytes)
        add_chapter(report, analysis);

    struct kp_sheet own = kp_processes_sheet(analysis, &report->pool);
    if (report->overview.columns) {
        KP_PUSH(report->overview.rows, own.rows.items[0]);
        free(own.rows.items);
    } else {
        report->overview = own;
    }
}

static void add_job(void *state, const struct kp_job *job)
{
    struct report *report = state;
    kp_begin_document(&report->document, kp_describe_job(&report->pool, job));
    kp_put_job(&report->document, job);
    report->is_job = true;
}

static void put_overview(struct report *report)
{
    struct kp_document *document = &report->document;
    struct kp_pool *pool = &report->pool;
    kp_put_block(document, report->is_job ? KP_BLOCK_SECTION : KP_BLOCK_TITLE,
                 kp_quantity(pool, report->processes, "process"), NULL);
    kp_put_sheet(document, &report->overview);
    kp_put_block(document, KP_BLOCK_SECTION, "Each process",
                 report->chapters.count < report->processes
                     ? kp_format(pool, "The first %zu. For another, report on its trace alone.",
                                 report->chapters.count)
                     : NULL);
    KP_EACH (chapter, report->chapters) {
        kp_put_block(document, KP_BLOCK_FOLD, chapter->label, chapter->summary);
        fprintf(document->out, "\n%s", chapter->text);
        kp_put_block(document, KP_BLOCK_UNFOLD, NULL, NULL);
    }
}

static void end(void *state)
{
    struct report *report = state;
    if (!report->is_job)
        kp_begin_document(&report->document, report->title);
    if (report->processes == 1)
        fputs(report->chapters.items[0].text, report->document.out);
    else if (report->processes)
        put_overview(report);
    kp_end_document(&report->document);
    free(report->overview.rows.items);
    free(report->chapters.items);
    kp_pool_deinit(&report->pool);
    free(report);
}

const struct kp_format kp_html_format = {
    .name = "html", .begin = begin_html, .add = add, .end = end, .add_job = add_job};
const struct kp_format kp_markdown_format = {
    .name = "markdown", .begin = begin_markdown, .add = add, .end = end, .add_job = add_job};

static const char *chosen_table;

static void *begin_csv(FILE *out)
{
    struct kp_document *document = kp_checked(malloc(sizeof *document));
    *document = (struct kp_document){&kp_csv, out, chosen_table};
    return document;
}

static void add_csv(void *state, const struct kp_analysis *analysis)
{
    static struct kp_sheet (*const makers[])(const struct kp_analysis *, struct kp_pool *) = {
        kp_kernels_sheet, kp_sites_sheet, kp_findings_sheet, kp_ledger_sheet,
        kp_calls_sheet,   kp_steps_sheet, kp_processes_sheet};
    struct kp_document *document = state;
    document->trace = analysis->timeline->path;
    KP_EACH (warning, analysis->timeline->warnings)
        kp_put_block(document, KP_BLOCK_WARNING, NULL, warning->message);
    for (size_t i = 0; i < KP_COUNT(makers); i++) {
        KP_SCRATCH(scratch);
        struct kp_sheet sheet = makers[i](analysis, &scratch);
        kp_put_sheet(document, &sheet);
    }
}

const struct kp_format *kp_csv_format(const char *table)
{
    static const struct kp_format format = {
        .name = "csv", .begin = begin_csv, .add = add_csv, .end = free};
    chosen_table = table;
    return &format;
}
