#include "analyzer/render/compare/phrases.h"

#include "analyzer/util/text.h"

#include <math.h>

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

const char **kp_describe_sweep(struct kp_pool *pool, const struct kp_sweep *sweep)
{
    const char **sentences = KP_NEW(pool, const char *, 2 * sweep->series.count + 3),
               **next = sentences;
    if (sweep->work_dominates.kind != KP_NOT_MEASURED)
        *next++ = describe_overhead(pool, &sweep->work_dominates);
    KP_EACH (series, sweep->series) {
        if (series->beats_cpu.kind != KP_NOT_MEASURED)
            *next++ =
                kp_format(pool, "%s transfers, %s %s.", series->transfers ? "With" : "Without",
                          series->label, describe_race(pool, &series->beats_cpu));
        if (sweep->over_blocks && series->fastest) {
            size_t best = (size_t)(series->fastest - sweep->values.items);
            *next++ = kp_format(pool, "%s is fastest with blocks of %s: %s.", series->label,
                                series->fastest->text,
                                kp_duration(pool, series->points.items[best].step_ns));
        }
    }
    const struct kp_series *first = &sweep->series.items[0];
    if (first->first_step_beats_cpu.kind != KP_NOT_MEASURED)
        *next++ = kp_format(pool, "Timing only the first step of each would say that %s %s.",
                            first->label, describe_race(pool, &first->first_step_beats_cpu));
    if (sweep->interrupted)
        *next = "The sweep was interrupted.";
    return sentences;
}
