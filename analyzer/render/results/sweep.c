#include "analyzer/render/results/sides.h"
#include "analyzer/util/text.h"

#include <math.h>
#include <string.h>

/* To two digits, since it is interpolated. */
static const char *roughly(struct kp_pool *pool, const struct kp_crossing *crossing)
{
    double unit = pow(10, fmax(floor(log10(crossing->estimate)) - 1, 0));
    return kp_format(pool, "about %s (between %s and %s)",
                     kp_rate(pool, round(crossing->estimate / unit) * unit), crossing->below->text,
                     crossing->above->text);
}

static const char *span(struct kp_pool *pool, const struct kp_crossing *crossing)
{
    return crossing->below == crossing->above
               ? kp_format(pool, "at %s", crossing->above->text)
               : kp_format(pool, "from %s to %s", crossing->below->text, crossing->above->text);
}

static const char *describe_overhead(struct kp_pool *pool, const struct kp_crossing *crossing)
{
    if (crossing->kind == KP_BETWEEN)
        return kp_format(pool, "Overhead is most of the step below %s.", roughly(pool, crossing));
    if (crossing->kind == KP_NEVER)
        return kp_format(pool, "Overhead is still most of the step at %s.", crossing->above->text);
    return kp_format(pool, "Overhead is under half of the step %s.", span(pool, crossing));
}

static const char *describe_race(struct kp_pool *pool, const struct kp_crossing *crossing)
{
    if (crossing->kind == KP_BETWEEN)
        return kp_format(pool, "beats the CPU above %s", roughly(pool, crossing));
    if (crossing->kind == KP_NEVER)
        return kp_format(pool, "is still behind the CPU at %s", crossing->above->text);
    return kp_format(pool, "beats the CPU %s", span(pool, crossing));
}

static void put_conclusions(struct kp_document *document, const struct kp_sweep *sweep,
                            struct kp_pool *pool)
{
    if (sweep->work_dominates.kind != KP_NOT_MEASURED)
        kp_put_block(document, KP_BLOCK_VERDICT, NULL,
                     describe_overhead(pool, &sweep->work_dominates));
    KP_EACH (series, sweep->series) {
        if (series->beats_cpu.kind != KP_NOT_MEASURED)
            kp_put_block(document, KP_BLOCK_VERDICT, NULL,
                         kp_format(pool, "%s transfers, %s %s.",
                                   series->transfers ? "With" : "Without", series->label,
                                   describe_race(pool, &series->beats_cpu)));
        if (sweep->over_blocks && series->fastest) {
            size_t best = (size_t)(series->fastest - sweep->values.items);
            kp_put_block(document, KP_BLOCK_VERDICT, NULL,
                         kp_format(pool, "%s is fastest with blocks of %s: %s.", series->label,
                                   series->fastest->text,
                                   kp_duration(pool, series->points.items[best].step_ns)));
        }
    }
    const struct kp_series *first = &sweep->series.items[0];
    if (first->first_step_beats_cpu.kind != KP_NOT_MEASURED)
        kp_put_block(document, KP_BLOCK_VERDICT, NULL,
                     kp_format(pool, "Timing only the first step of each would say that %s %s.",
                               first->label, describe_race(pool, &first->first_step_beats_cpu)));
    if (sweep->interrupted)
        kp_put_block(document, KP_BLOCK_VERDICT, NULL, "The sweep was interrupted.");
}

/* For programs: a row for each point. */
static void put_points(struct kp_document *document, const struct kp_sweep *sweep,
                       struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {"series", NULL, KP_CELL_NAME},        {"value", NULL, KP_CELL_WORDS},
        {"outcome", NULL, KP_CELL_WORDS},      {"step_ns", NULL, KP_CELL_TIME},
        {"first_step_ns", NULL, KP_CELL_TIME}, {"overhead", NULL, KP_CELL_SHARE},
        {"reason", NULL, KP_CELL_WORDS},       {0},
    };
    struct kp_sheet sheet = {KP_RESULT_SHEET, columns, pool};
    KP_EACH (series, sweep->series)
        KP_EACH (point, series->points) {
            bool ran = point->outcome == KP_RAN;
            KP_SHEET_ROW(&sheet, kp_text_cell(series->label),
                         kp_text_cell(sweep->values.items[point - series->points.items].text),
                         kp_text_cell(kp_outcome_names[point->outcome]),
                         kp_integer_cell(ran ? point->step_ns : KP_UNKNOWN),
                         kp_integer_cell(ran ? point->first_step_ns : KP_UNKNOWN),
                         kp_real_cell(ran ? point->overhead : NAN), kp_text_cell(point->reason));
        }
    kp_put_sheet(document, &sheet);
}

static struct kp_cell step_cell(const struct kp_series *series, size_t index)
{
    const struct kp_point *point = kp_point_at(series, index);
    return point ? kp_integer_cell(point->step_ns)
                 : kp_text_cell(index < series->points.count
                                    ? kp_outcome_names[series->points.items[index].outcome]
                                    : NULL);
}

/* For people: a row for each value and a column for each series, of which the first has two more.
 */
static void put_steps(struct kp_document *document, const struct kp_sweep *sweep,
                      struct kp_pool *pool)
{
    const struct kp_series *series = sweep->series.items;
    size_t count = sweep->series.count;
    bool has_first_step = false;
    KP_EACH (point, series->points)
        has_first_step |= point->outcome == KP_RAN && point->first_step_ns != KP_UNKNOWN;
    struct kp_column *columns = KP_NEW(pool, struct kp_column, count + 4);
    columns[0] =
        (struct kp_column){NULL, sweep->over_blocks ? "block" : "size", KP_CELL_COUNT, KP_LABEL};
    columns[2] = (struct kp_column){NULL, "overhead", KP_CELL_SHARE};
    columns[3] = (struct kp_column){NULL, has_first_step ? "first step" : NULL, KP_CELL_TIME};
    for (size_t i = 0; i < count; i++)
        columns[i ? i + 3 : 1] = (struct kp_column){NULL, series[i].label, KP_CELL_TIME};

    struct kp_sheet sheet = {NULL, columns, pool};
    struct kp_cell *cells = KP_NEW(pool, struct kp_cell, count + 3);
    for (size_t row = 0; row < series->points.count; row++) {
        const struct kp_point *point = kp_point_at(series, row);
        cells[0] =
            (struct kp_cell){sweep->values.items[row].text, sweep->values.items[row].position};
        cells[2] = kp_real_cell(point ? point->overhead : NAN);
        cells[3] = kp_integer_cell(point ? point->first_step_ns : KP_UNKNOWN);
        for (size_t i = 0; i < count; i++)
            cells[i ? i + 3 : 1] = step_cell(&series[i], row);
        kp_add_sheet_row(&sheet, cells, count + 3);
    }
    kp_put_detail(document, KP_BLOCK_SECTION, "Time per step",
                  count > 1
                      ? kp_format(pool, "Overhead and first step are those of %s.", series->label)
                      : NULL);
    kp_put_sheet(document, &sheet);
}

/* A reason that holds for several values in a row is given once. */
static void put_absent(struct kp_document *document, const struct kp_sweep *sweep,
                       struct kp_pool *pool)
{
    KP_EACH (series, sweep->series) {
        const char *given = NULL;
        KP_EACH (point, series->points) {
            bool repeats = given && point->reason && !strcmp(point->reason, given);
            given = point->reason;
            if (!given || repeats)
                continue;
            kp_put_absence(document, point->outcome,
                           kp_format(pool, "%s at %s", series->label,
                                     sweep->values.items[point - series->points.items].text),
                           given);
        }
    }
}

void kp_put_sweep(struct kp_document *document, const struct kp_sweep *sweep)
{
    KP_SCRATCH(scratch);
    kp_put_block(document, KP_BLOCK_TITLE, sweep->subject, sweep->device);
    put_conclusions(document, sweep, &scratch);
    if (document->medium->plot)
        document->medium->plot(document, sweep);
    put_points(document, sweep, &scratch);
    if (sweep->series.count)
        put_steps(document, sweep, &scratch);
    put_absent(document, sweep, &scratch);
}
