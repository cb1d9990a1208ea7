#include "analyzer/render/results/report.h"

#include "analyzer/render/json/json.h"
#include "analyzer/render/results/job.h"
#include "analyzer/render/results/process.h"
#include "analyzer/render/results/process_sheets.h"
#include "analyzer/render/results/views.h"
#include "analyzer/util/files.h"
#include "analyzer/util/text.h"

#include <err.h>
#include <string.h>
#include <unistd.h>

enum {
    FEW_PROCESSES = 8,
    EXIT_NO_ROOM = 2 /* as for any result that cannot be written */
};

/* A process's part of the report. It is held back, since the overview comes before it. */
struct chapter {
    const char *label, *summary; /* for its fold */
    long start, end;             /* in the spool */
    size_t number;               /* among all the processes */
};

struct report {
    struct kp_document document;
    const struct kp_views *views;
    const char *title;
    bool is_job;
    KP_ARRAY(struct chapter) chapters;
    FILE *spool; /* a job may have thousands, and which is wanted is known only at its end */
    size_t bytes, processes; /* the latter leaves out those that are passed over */
    size_t seen;
    bool has_work;
    struct kp_sheet overview;
    struct kp_pool pool;
};

static void require_room(bool had)
{
    if (!had)
        errx(EXIT_NO_ROOM,
             "no room for the result in a temporary file; TMPDIR can name another directory");
}

static void *begin(const struct kp_format *format, const struct kp_page *page)
{
    struct report *report = kp_checked(calloc(1, sizeof *report));
    report->document = (struct kp_document){format->medium, *page, format->table};
    report->views = format->views;
    report->title = "kprobe";
    report->spool = kp_open_spool();
    require_room(report->spool);
    return report;
}

static void add_chapter(struct report *report, const struct kp_analysis *analysis)
{
    struct kp_document part = {report->document.medium, report->document.page};
    part.page.out = report->spool;
    kp_put_process(&part, analysis, report->views);
    require_room(fflush(report->spool) == 0 && !ferror(report->spool));
    struct chapter chapter = {
        .start = (long)report->bytes, .end = ftell(report->spool), .number = report->seen - 1};
    report->bytes = (size_t)chapter.end;
    if (report->chapters.count && report->bytes > part.medium->most_bytes)
        return;
    if (!part.medium->brief) {
        struct kp_pool *pool = &report->pool;
        const char *process = kp_describe_process(pool, analysis);
        report->title = report->chapters.count ? report->title : process;
        chapter.label = kp_format(pool, "%s", basename(analysis->timeline->path));
        chapter.summary =
            kp_format(pool, "%s · %s", process,
                      kp_verdict_word(analysis->timeline, analysis->explanation.verdict));
    }
    KP_PUSH(report->chapters, chapter);
}

static void put_chapter(struct report *report, const struct chapter *chapter)
{
    KP_SCRATCH(scratch);
    ssize_t size = chapter->end - chapter->start;
    char *text = KP_NEW(&scratch, char, (size_t)size + 1);
    require_room(pread(fileno(report->spool), text, (size_t)size, chapter->start) == size);
    fprintf(report->document.page.out, "%s%s", report->document.previous ? "\n\n" : "", text);
    report->document.previous = KP_BLOCK_SHEET;
}

/* A compile worker or a loader matters only if no process used the GPU. A rank may have been killed
 * before its work was written. */
static bool is_passed_over(struct report *report, const struct kp_analysis *analysis)
{
    bool works = kp_has_gpu_work(analysis->timeline) ||
                 (analysis->rank != KP_UNKNOWN && !analysis->timeline->complete);
    if (works && !report->has_work) {
        report->processes = report->chapters.count = 0;
        free(report->overview.rows.items);
        report->overview = (struct kp_sheet){0};
    }
    report->has_work |= works;
    report->seen++;
    return report->has_work && !works;
}

static void add(void *state, const struct kp_analysis *analysis)
{
    struct report *report = state;
    const struct kp_medium *medium = report->document.medium;
    if (is_passed_over(report, analysis))
        return;
    if (report->processes++ < medium->most_processes && report->bytes < medium->most_bytes)
        add_chapter(report, analysis);
    if (medium->brief)
        return;

    struct kp_sheet own = kp_processes_sheet(analysis, medium, &report->pool);
    if (report->overview.columns) {
        if (kp_rows_to_add(&report->overview, 1, medium->most_rows - report->overview.rows.count))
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
    /* A few processes with no ranks may each have a different task, so they all stay. */
    if (!report->document.medium->brief || (!job->ranked && job->processes <= FEW_PROCESSES))
        return;
    KP_EACH (chapter, report->chapters)
        if (chapter->number == (job->straggler ? job->straggler : job->members.items)->number)
            report->chapters.items[0] = *chapter;
    report->chapters.count = 1;
    kp_put_block(
        &report->document, KP_BLOCK_REMARK, NULL,
        kp_format(&report->pool,
                  "%s follows. For another, report on its file; --format json has them all.",
                  job->straggler ? "The straggler" : "The first process"));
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
        put_chapter(report, chapter);
        kp_put_block(document, KP_BLOCK_UNFOLD, NULL, NULL);
    }
}

static void end(void *state)
{
    struct report *report = state;
    if (!report->is_job)
        kp_begin_document(&report->document, report->title);
    if (report->processes > 1 && !report->document.medium->brief)
        put_overview(report);
    else
        KP_EACH (chapter, report->chapters)
            put_chapter(report, chapter);
    kp_end_document(&report->document);
    free(report->overview.rows.items);
    free(report->chapters.items);
    fclose(report->spool);
    kp_pool_deinit(&report->pool);
    free(report);
}

/* For programs, the chosen table runs on through all the processes. */
static void add_rows(void *state, const struct kp_analysis *analysis)
{
    static kp_sheet_maker *const makers[] = {kp_kernels_sheet,  kp_sites_sheet, kp_findings_sheet,
                                             kp_ledger_sheet,   kp_calls_sheet, kp_steps_sheet,
                                             kp_processes_sheet};
    struct report *report = state;
    struct kp_document *document = &report->document;
    document->trace = analysis->timeline->path;
    KP_EACH (warning, analysis->timeline->warnings)
        kp_put_block(document, KP_BLOCK_WARNING, NULL, warning->message);
    if (report->views) {
        kp_put_views(document, analysis, report->views);
        return;
    }
    for (size_t i = 0; i < KP_COUNT(makers); i++) {
        KP_SCRATCH(scratch);
        struct kp_sheet sheet = makers[i](analysis, document->medium, &scratch);
        kp_put_sheet(document, &sheet);
    }
}

struct kp_format kp_report_format(const char *name, const char *table)
{
    const struct kp_medium *medium = kp_find_medium(name);
    if (!medium)
        return kp_json_format;
    if (medium->for_programs)
        return (struct kp_format){name, begin, add_rows, end, NULL, medium, table ?: "kernels"};
    return (struct kp_format){name, begin, add, end, add_job, medium};
}
