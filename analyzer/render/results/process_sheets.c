#include "analyzer/render/results/process_sheets.h"

#include "analyzer/util/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static struct kp_cell count_cell(uint64_t count)
{
    return (struct kp_cell){.text = count ? NULL : "-", .number = (double)count};
}

/* For what is 0 when it is not known. */
static struct kp_cell positive_cell(uint64_t number)
{
    return kp_real_cell(number ? (double)number : NAN);
}

static struct kp_cell site_cell(struct kp_pool *pool, const struct kp_site *site)
{
    return (struct kp_cell){kp_describe_site(pool, site), NAN,
                            site->position.file ? site->position.file : site->module};
}

static const char *extent(struct kp_pool *pool, const uint32_t *sizes)
{
    if (sizes[2] > 1)
        return kp_format(pool, "%u,%u,%u", sizes[0], sizes[1], sizes[2]);
    return sizes[1] > 1 ? kp_format(pool, "%u,%u", sizes[0], sizes[1])
                        : kp_format(pool, "%u", sizes[0]);
}

struct kp_cell kp_shape_cell(struct kp_pool *pool, const struct kp_shape *shape,
                             bool one_of_several)
{
    if (!shape || !shape->grid[0])
        return kp_text_cell("-");
    return kp_text_cell(kp_format(pool, "%s%s × %s", one_of_several ? "~" : "",
                                  extent(pool, shape->grid),
                                  shape->block[0] ? extent(pool, shape->block) : "auto"));
}

static struct kp_cell extent_cell(struct kp_pool *pool, const uint32_t *sizes)
{
    return kp_text_cell(
        sizes && sizes[0] ? kp_format(pool, "%ux%ux%u", sizes[0], sizes[1], sizes[2]) : NULL);
}

#define POSITION_COLUMNS                                         \
    {"file", NULL, KP_CELL_NAME}, {"line", NULL, KP_CELL_COUNT}, \
    {                                                            \
        "function", NULL, KP_CELL_NAME                           \
    }
#define POSITION_CELLS(site)                                                   \
    kp_text_cell((site)->position.file), positive_cell((site)->position.line), \
        kp_text_cell((site)->position.function)

static bool continues_word(const char *text)
{
    return isalnum((unsigned char)*text) || *text == '#' ||
           (*text == '_' && isdigit((unsigned char)text[1])) || (unsigned char)*text >= 0x80;
}

/* A name that begins like another's loses the middle of what they share, so that it still differs
 * when its end is cut. */
static const char *set_apart(struct kp_pool *pool, const struct kp_kernel *kernel,
                             const struct kp_kernel *shown, size_t count)
{
    enum {
        HEAD = 8,   /* columns that stay */
        CONTEXT = 8 /* bytes before the difference, at most, to begin with a whole word */
    };
    const char *name = kernel->name;
    size_t shared = 0;
    for (const struct kp_kernel *other = shown; other < shown + count; other++) {
        size_t at = 0;
        while (name[at] && name[at] == other->name[at])
            at++;
        shared = name[at] == other->name[at] ? shared : KP_MAX(shared, at);
    }
    if (shared < 2 * (size_t)HEAD + CONTEXT)
        return name;
    size_t from = shared;
    while (shared - from < CONTEXT && continues_word(name + from - 1))
        from--;
    while ((name[from] & 0xc0) == 0x80)
        from++;
    return kp_format(pool, "%s%s", kp_clip(pool, name, HEAD + 1), name + from);
}

static void add_kernels(struct kp_sheet *sheet, const struct kp_analysis *analysis,
                        const kp_kernels *kernels, const struct kp_medium *medium)
{
    struct kp_pool *pool = sheet->pool;
    for (size_t i = 0, count = kp_rows_to_add(sheet, kernels->count, medium->most_rows); i < count;
         i++) {
        const struct kp_kernel *kernel = &kernels->items[i];
        const struct kp_site *site = &analysis->sites.all.items[kernel->site];
        const struct kp_shape *shape = kernel->shape;
        struct kp_cell call = kp_integer_cell(kp_usual_call(kernel));
        struct kp_cell to_start = kp_integer_cell(kernel->to_start.median);
        struct kp_cell total = kp_integer_cell(kernel->total_ns);
        struct kp_cell share = kp_real_cell(kp_share_of_kernel(analysis, kernel));
        total.text =
            kernel->estimated ? kp_format(pool, "~%s", kp_duration(pool, kernel->total_ns)) : NULL;
        KP_SHEET_ROW(sheet,
                     {medium->brief ? set_apart(pool, kernel, kernels->items, count) : kernel->name,
                      NAN, kernel->signature},
                     {kp_format(pool, "%s%s", kernel->count_estimated ? "~" : "",
                                kp_number(pool, kernel->count)),
                      (double)kernel->count},
                     total, share, kp_integer_cell(kernel->estimated || kernel->count_estimated),
                     call, to_start, kp_integer_cell(kernel->duration.median),
                     kp_integer_cell(kernel->duration.p90), kp_integer_cell(kernel->duration.p99),
                     call, to_start, kp_integer_cell(kernel->queued.median),
                     kp_shape_cell(pool, shape, kernel->shape_count > 1),
                     extent_cell(pool, shape ? shape->grid : NULL),
                     extent_cell(pool, shape ? shape->block : NULL),
                     positive_cell(kernel->registers), site_cell(pool, site), POSITION_CELLS(site),
                     kp_text_cell(kernel->signature), share);
    }
}

struct kp_sheet kp_kernels_sheet(const struct kp_analysis *analysis, const struct kp_medium *medium,
                                 struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {"name", "kernel", KP_CELL_NAME, KP_LONG_NAME},
        {"count", "count", KP_CELL_COUNT},
        {"total_ns", "total", KP_CELL_TIME},
        {NULL, "share", KP_CELL_SHARE},
        {"estimated", NULL, KP_CELL_COUNT},
        {NULL, "call p50", KP_CELL_TIME},
        {NULL, "to start", KP_CELL_TIME},
        {"median_ns", "kernel p50", KP_CELL_TIME},
        {"p90_ns", "p90", KP_CELL_TIME, KP_EXTRA},
        {"p99_ns", "p99", KP_CELL_TIME, KP_EXTRA},
        {"call_ns", NULL, KP_CELL_TIME},
        {"to_start_ns", NULL, KP_CELL_TIME},
        {"queued_ns", NULL, KP_CELL_TIME},
        {NULL, "grid × block", KP_CELL_SHAPE},
        {"grid", NULL, KP_CELL_WORDS},
        {"block", NULL, KP_CELL_WORDS},
        {"registers", "registers", KP_CELL_COUNT, KP_EXTRA},
        {NULL, "line", KP_CELL_NAME, KP_EXTRA},
        POSITION_COLUMNS,
        {"signature", NULL, KP_CELL_NAME},
        {"share", NULL, KP_CELL_SHARE},
        {0},
    };
    struct kp_sheet sheet = {"kernels", columns, pool};
    add_kernels(&sheet, analysis, &analysis->graphs, medium);
    add_kernels(&sheet, analysis, &analysis->kernels, medium);
    return sheet;
}

struct kp_sheet kp_sites_sheet(const struct kp_analysis *analysis, const struct kp_medium *medium,
                               struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {NULL, "line", KP_CELL_NAME, KP_LONG_NAME},
        POSITION_COLUMNS,
        {"module", NULL, KP_CELL_NAME},
        {NULL, "launches", KP_CELL_COUNT},
        {"launches", NULL, KP_CELL_COUNT},
        {"graph_launches", NULL, KP_CELL_COUNT},
        {"scalar_reads", "reads", KP_CELL_COUNT},
        {"scalar_writes", "writes", KP_CELL_COUNT},
        {"fills", "fills", KP_CELL_COUNT},
        {"transfers", "copies", KP_CELL_COUNT},
        {"syncs", "syncs", KP_CELL_COUNT},
        {"call_ns", "in calls", KP_CELL_TIME},
        {"between_calls_ns", "between", KP_CELL_TIME},
        {0},
    };
    struct kp_sheet sheet = {"sites", columns, pool};
    size_t count = kp_rows_to_add(&sheet, analysis->totals.sites.count, medium->most_rows);
    for (size_t i = 0; i < count; i++) {
        const struct kp_site_totals *row = &analysis->totals.sites.items[i];
        const struct kp_call_counts *counts = &row->counts;
        KP_SHEET_ROW(
            &sheet, site_cell(pool, row->site), POSITION_CELLS(row->site),
            kp_text_cell(row->site->module), count_cell(counts->launches + counts->graph_launches),
            count_cell(counts->launches), count_cell(counts->graph_launches),
            count_cell(counts->scalar_reads), count_cell(counts->scalar_writes),
            count_cell(counts->fills), count_cell(counts->transfers), count_cell(counts->syncs),
            kp_integer_cell(counts->call_ns), kp_integer_cell(counts->host_ns));
    }
    return sheet;
}

struct kp_sheet kp_findings_sheet(const struct kp_analysis *analysis,
                                  const struct kp_medium *medium, struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {"rule", NULL, KP_CELL_WORDS},
        POSITION_COLUMNS,
        {"count", NULL, KP_CELL_COUNT},
        {"speedup", NULL, KP_CELL_RATIO},
        {"speedup_together", NULL, KP_CELL_RATIO},
        {"summary", NULL, KP_CELL_WORDS},
        {"advice", NULL, KP_CELL_WORDS},
        {"via", NULL, KP_CELL_NAME},
        {0},
    };
    (void)medium;
    struct kp_sheet sheet = {"findings", columns, pool};
    KP_EACH (finding, analysis->explanation.findings)
        KP_SHEET_ROW(&sheet, kp_text_cell(kp_rule_name(finding->rule)),
                     POSITION_CELLS(&analysis->sites.all.items[finding->site]),
                     kp_real_cell(finding->count), kp_real_cell(finding->speedup),
                     kp_real_cell(finding->together), kp_text_cell(finding->summary),
                     kp_text_cell(finding->advice),
                     kp_text_cell(kp_describe_via(pool, &analysis->stacks, finding)));
    return sheet;
}

struct kp_sheet kp_calls_sheet(const struct kp_analysis *analysis, const struct kp_medium *medium,
                               struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {"name", "function", KP_CELL_NAME, KP_LONG_NAME},
        {"count", "count", KP_CELL_COUNT},
        {"total_ns", "total", KP_CELL_TIME},
        {"median_ns", "p50", KP_CELL_TIME},
        {"p90_ns", "p90", KP_CELL_TIME},
        {"p99_ns", "p99", KP_CELL_TIME},
        {0},
    };
    struct kp_sheet sheet = {"calls", columns, pool};
    size_t count = kp_rows_to_add(&sheet, analysis->totals.functions.count, medium->most_rows);
    for (size_t i = 0; i < count; i++) {
        const struct kp_spread *time = &analysis->totals.functions.items[i].time;
        KP_SHEET_ROW(&sheet, kp_text_cell(analysis->totals.functions.items[i].name),
                     count_cell(time->count), kp_integer_cell(time->total),
                     kp_integer_cell(time->median), kp_integer_cell(time->p90),
                     kp_integer_cell(time->p99));
    }
    return sheet;
}

struct kp_sheet kp_steps_sheet(const struct kp_analysis *analysis, const struct kp_medium *medium,
                               struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {"start_ns", NULL, KP_CELL_TIME},
        {"step_ns", NULL, KP_CELL_TIME},
        {"calls", NULL, KP_CELL_COUNT},
        {"in_window", NULL, KP_CELL_COUNT},
        {0},
    };
    const struct kp_window *window = &analysis->explanation.window;
    (void)medium;
    struct kp_sheet sheet = {"steps", columns, pool};
    size_t next = 0;
    KP_EACH (step, window->all_steps) {
        bool explained = kp_window_holds(window, step, &next);
        KP_SHEET_ROW(&sheet,
                     kp_integer_cell(step->start - analysis->timeline->calls.items[0].start),
                     kp_integer_cell(kp_step_length(step)), count_cell(step->end - step->first),
                     count_cell(explained));
    }
    return sheet;
}

static struct kp_cell copied_cell(struct kp_pool *pool, const char *text)
{
    return kp_text_cell(text ? kp_format(pool, "%s", text) : NULL);
}

struct kp_sheet kp_processes_sheet(const struct kp_analysis *analysis,
                                   const struct kp_medium *medium, struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {NULL, "trace", KP_CELL_NAME},
        {"command", NULL, KP_CELL_NAME},
        {"host", NULL, KP_CELL_NAME},
        {"rank", "rank", KP_CELL_COUNT},
        {"verdict", "verdict", KP_CELL_WORDS},
        {"steps", "steps", KP_CELL_COUNT},
        {"step_ns", "step", KP_CELL_TIME},
        {"untraced_step_ns", "without kprobe", KP_CELL_TIME},
        {"launches", "launches", KP_CELL_COUNT},
        {"scalar_reads", "reads", KP_CELL_COUNT},
        {"scalar_writes", NULL, KP_CELL_COUNT},
        {"syncs", "syncs", KP_CELL_COUNT},
        {"warnings", "warnings", KP_CELL_COUNT},
        {0},
    };
    const struct kp_timeline *timeline = analysis->timeline;
    const struct kp_explanation *explanation = &analysis->explanation;
    const struct kp_call_counts *counts = &analysis->totals.counts;
    size_t steps = explanation->window.loop_steps;
    (void)medium;
    struct kp_sheet sheet = {"processes", columns, pool};
    KP_SHEET_ROW(&sheet, copied_cell(pool, basename(timeline->path)),
                 copied_cell(pool, analysis->command),
                 copied_cell(pool, kp_property(timeline, "host")), kp_integer_cell(analysis->rank),
                 kp_text_cell(kp_verdict_names[explanation->verdict]), positive_cell(steps),
                 kp_integer_cell(steps ? explanation->window.median_step : KP_UNKNOWN),
                 kp_integer_cell(steps ? explanation->untraced_step_ns : KP_UNKNOWN),
                 count_cell(counts->launches), count_cell(counts->scalar_reads),
                 count_cell(counts->scalar_writes), count_cell(counts->syncs),
                 count_cell(timeline->warnings.count));
    return sheet;
}
