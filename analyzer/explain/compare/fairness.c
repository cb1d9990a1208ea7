#include "analyzer/explain/compare/fairness.h"

#include "analyzer/explain/loops/choice.h"
#include "analyzer/util/text.h"

#include <math.h>
#include <string.h>

/* Factors by which two versions of the same work may differ. */
static const double same_bytes = 1.1;   /* by padding */
static const double same_count = 1.25;  /* of one kernel, by an occasional extra launch */
static const double same_threads = 1.5; /* by rounding up to whole blocks */
static const double same_unit = 1.5;    /* a step of two iterations has twice as much */
static const double same_in_all = 3;    /* of kernels with no name in common, by fusing */

static bool is_beyond(double a, double b, double factor)
{
    return fmax(a, b) >= factor * fmin(a, b) && a != b;
}

static void check_copies(kp_warnings *warnings, const struct kp_side *reference,
                         const struct kp_side *subject, struct kp_pool *pool)
{
    double before = reference->crossing_bytes[0] + reference->crossing_bytes[1];
    double after = subject->crossing_bytes[0] + subject->crossing_bytes[1];
    if (is_beyond(before, after, same_bytes) && fabs(before - after) > KP_SCALAR_BYTES)
        KP_WARN(warnings, pool, "different-bytes",
                "the subject moves %s between host and device per step, and the reference %s",
                kp_bytes(pool, after), kp_bytes(pool, before));
    if (before == 0 || after == 0)
        return;
    double pinning = subject->crossing_bytes[1] / after - reference->crossing_bytes[1] / before;
    if (fabs(pinning) >= 0.5)
        KP_WARN(warnings, pool, "different-memory",
                "the subject copies through %s memory, and the reference through %s",
                pinning > 0 ? "pinned" : "pageable", pinning > 0 ? "pageable" : "pinned");
}

static double threads_of(const struct kp_shape *shape)
{
    double threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= (double)shape->grid[axis] * shape->block[axis];
    return threads;
}

/* The heaviest kernel that both sides have tells most. With none, there are only the totals. */
static void check_work(kp_warnings *warnings, const struct kp_difference *difference,
                       struct kp_pool *pool)
{
    double counts[2] = {0}, times[2] = {0};
    KP_EACH (pair, difference->kernels) {
        const struct kp_tally *a = pair->reference, *b = pair->subject;
        counts[0] += kp_count_of(a), counts[1] += kp_count_of(b);
        times[0] += a ? a->ns : 0, times[1] += b ? b->ns : 0;
        if (!a || !b || pair->by_position)
            continue;
        if (is_beyond(a->count, b->count, same_count))
            KP_WARN(warnings, pool, "different-work",
                    "the steps seem to hold different work: the subject's runs %s %s times, and "
                    "the reference's %s",
                    a->name, kp_rate(pool, b->count), kp_rate(pool, a->count));
        else if (is_beyond(threads_of(&a->shape), threads_of(&b->shape), same_threads))
            KP_WARN(warnings, pool, "different-work",
                    "the steps seem to hold different work: %s has %s threads in the subject, and "
                    "%s in the reference",
                    a->name, kp_rate(pool, threads_of(&b->shape)),
                    kp_rate(pool, threads_of(&a->shape)));
        return;
    }
    if (is_beyond(counts[0], counts[1], same_in_all) &&
        is_beyond(times[0], times[1], same_in_all) &&
        (counts[0] < counts[1]) == (times[0] < times[1]))
        KP_WARN(warnings, pool, "different-work",
                "the steps may hold different work: the subject's runs %s kernels, and the "
                "reference's %s",
                kp_rate(pool, counts[1]), kp_rate(pool, counts[0]));
}

static const char *recorder_of(const struct kp_side *side)
{
    return side->tool ? side->tool : "kprobe";
}

void kp_check_fairness(kp_warnings *warnings, const struct kp_difference *difference,
                       struct kp_pool *pool)
{
    const struct kp_side *reference = difference->reference, *subject = difference->subject;
    if (reference->device && subject->device && strcmp(reference->device, subject->device) != 0)
        KP_WARN(warnings, pool, "different-gpu", "the subject ran on %s, and the reference on %s",
                subject->device, reference->device);
    if (strcmp(recorder_of(reference), recorder_of(subject)) != 0)
        KP_WARN(warnings, pool, "different-profiler",
                "the subject was recorded by %s, and the reference by %s; only kprobe's own cost "
                "can be taken out",
                recorder_of(subject), recorder_of(reference));
    check_copies(warnings, reference, subject, pool);
    if (fabs(reference->syncs - subject->syncs) >= 0.5)
        KP_WARN(warnings, pool, "different-syncs",
                "syncs per step: the subject makes %s, and the reference %s",
                kp_rate(pool, subject->syncs), kp_rate(pool, reference->syncs));
    check_work(warnings, difference, pool);
}

/* How many times the reference's work the subject's step holds, by the heaviest kernel that both
 * have; NaN if they have none. */
static double work_ratio(const struct kp_difference *difference)
{
    KP_EACH (pair, difference->kernels)
        if (pair->reference && pair->subject && !pair->by_position)
            return pair->subject->count / pair->reference->count;
    return NAN;
}

const char *kp_check_units(const struct kp_difference *difference, struct kp_pool *pool)
{
    const struct kp_side *reference = difference->reference, *subject = difference->subject;
    if (reference->lacks_loop != subject->lacks_loop)
        return kp_format(pool,
                         "the %s has no loop, so a whole run would stand against one step; use "
                         "--whole or --range",
                         subject->lacks_loop ? "subject" : "reference");
    if (!reference->loop_steps || !subject->loop_steps)
        return NULL;
    double work = work_ratio(difference);
    double steps = (double)reference->loop_steps / (double)subject->loop_steps;
    bool is_regrouped = is_beyond(steps, 1, same_unit) && !is_beyond(work, steps, same_count);
    if (isnan(work) || !is_beyond(work, 1, same_unit) ||
        !(is_regrouped || kp_differ_in_depth(&reference->likeness, &subject->likeness)))
        return NULL;
    return kp_format(pool,
                     "the steps are different units: one of the %s's holds the work of %s of the "
                     "%s's; choose the same "
                     "loop with --loop, or use --range or --whole",
                     work > 1 ? "subject" : "reference", kp_rate(pool, fmax(work, 1 / work)),
                     work > 1 ? "reference" : "subject");
}
