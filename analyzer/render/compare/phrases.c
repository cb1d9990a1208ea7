#include "analyzer/render/compare/phrases.h"

#include "analyzer/render/phrases.h"
#include "analyzer/util/text.h"

#include <math.h>

const char *kp_signed_duration(struct kp_pool *pool, int64_t ns)
{
    return ns ? kp_format(pool, "%c%s", ns < 0 ? '-' : '+', kp_duration(pool, llabs(ns))) : "0";
}

const char *kp_ratio(struct kp_pool *pool, double ratio)
{
    return ratio < 0.1 ? kp_format(pool, "%.2gx", ratio)
                       : kp_format(pool, "%.*fx",
                                   ratio >= 99.95   ? 0
                                   : ratio >= 9.995 ? 1
                                                    : 2,
                                   ratio);
}

const char *kp_describe_side(struct kp_pool *pool, const struct kp_side *side)
{
    const char *text = kp_clip(pool, kp_printable(pool, side->command), 36);
    if (side->device)
        text = kp_format(pool, "%s · %s", text, side->device);
    if (side->runs.count > 1)
        text = kp_format(pool, "%s · %s", text, kp_quantity(pool, side->runs.count, "run"));
    const char *step = kp_duration(pool, llround(side->step_ns));
    return side->lacks_loop ? kp_format(pool, "%s · %s, taken whole", text, step)
                            : kp_format(pool, "%s · %s of %s", text,
                                        kp_quantity(pool, side->steps, "step"), step);
}

/* Shares over 100% read badly, so where the sides pull apart they are given as times. */
static const char *describe_shares(struct kp_pool *pool, const struct kp_difference *difference)
{
    static const char *const places[] = {"on the host", "in kernels", "in copies", "unattributed"};
    double shares[KP_COUNT(places)] = {[KP_CAUSE_MIXED] = 1};
    bool opposed = false;
    for (enum kp_cause cause = 0; cause < KP_CAUSE_MIXED; cause++) {
        shares[KP_CAUSE_MIXED] -= shares[cause] = difference->shares[cause];
        opposed |= shares[cause] <= -0.1;
    }
    if (difference->cause < KP_CAUSE_MIXED && !opposed) {
        double share = shares[difference->cause];
        return kp_format(pool, "%s of it %s",
                         share >= 0.995 ? "all" : kp_format(pool, "%.0f%%", 100 * share),
                         places[difference->cause]);
    }
    const char *text = "";
    for (size_t i = 0; i < KP_COUNT(places); i++)
        if (fabs(shares[i]) >= 0.05)
            text = kp_format(
                pool, "%s%s%s %s", text, *text ? ", " : "",
                opposed
                    ? kp_signed_duration(pool, llround(shares[i] * (double)difference->gap.step_ns))
                    : kp_format(pool, "%.0f%%", 100 * shares[i]),
                places[i]);
    return text;
}

const char *kp_describe_cause(struct kp_pool *pool, const struct kp_difference *difference)
{
    const char *text = describe_shares(pool, difference);
    double exposed = difference->exposed_ns;
    if (fabs(exposed) < 0.1 * (double)llabs(difference->gap.step_ns))
        return text;
    return kp_format(pool, "%s (the host %s %s of kernel time)", text,
                     exposed > 0 ? "no longer overlaps" : "overlaps another",
                     kp_duration(pool, llround(fabs(exposed))));
}

const char *kp_describe_standing(struct kp_pool *pool, const struct kp_comparison *comparison)
{
    const struct kp_interval *interval = &comparison->interval;
    const struct kp_difference *difference = &comparison->difference;
    const char *ratio =
        kp_format(pool, "%s the reference's time (95%%: %s to %s)", kp_ratio(pool, interval->ratio),
                  kp_ratio(pool, interval->low), kp_ratio(pool, interval->high));
    if (comparison->standing == KP_SAME)
        return kp_format(pool, "%s: any difference is under 5%%", ratio);
    if (comparison->standing == KP_UNCLEAR && interval->design == KP_FEW_RUNS)
        return kp_format(pool,
                         "%s, which is within how runs usually vary; record %d or more runs of "
                         "each in turn, and give them to --reference and --subject",
                         ratio, KP_ENOUGH_RUNS);
    if (comparison->standing == KP_UNCLEAR)
        return kp_format(pool, "%s, which is within how these runs vary; more runs would narrow it",
                         ratio);
    return kp_format(
        pool, "%s: %s %s%s, %s", ratio, kp_duration(pool, llabs(difference->gap.step_ns)),
        comparison->standing == KP_SLOWER ? "more" : "less",
        difference->subject->lacks_loop ? "" : " per step", kp_describe_cause(pool, difference));
}

const char *kp_tally_amount(struct kp_pool *pool, const struct kp_tally *tally)
{
    if (!tally)
        return "-";
    const char *count = kp_rate(pool, tally->count);
    return tally->bytes > 0 ? kp_format(pool, "%s (%s)", count, kp_bytes(pool, tally->bytes))
                            : count;
}

const char *kp_tally_time(struct kp_pool *pool, const struct kp_tally *tally)
{
    return kp_duration(pool, tally && !isnan(tally->ns) ? llround(tally->ns) : KP_UNKNOWN);
}

const char *kp_tally_shape(struct kp_pool *pool, const struct kp_tally *tally)
{
    return kp_describe_shape(pool, &(struct kp_kernel){.shape = tally ? &tally->shape : NULL});
}

const char *kp_tally_registers(struct kp_pool *pool, const struct kp_tally *tally)
{
    return tally && tally->shape.registers ? kp_number(pool, tally->shape.registers) : "-";
}
