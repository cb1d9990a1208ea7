#include "analyzer/explain/compare/comparison.h"

#include <math.h>

/* Recording itself blurs a smaller difference. */
static const double least_difference = 1.01;

const char *const kp_standing_names[KP_STANDINGS] = {"slower", "faster", "same", "unclear"};

static enum kp_standing judge(const struct kp_interval *interval)
{
    if (interval->low > least_difference)
        return KP_SLOWER;
    if (interval->high < 1 / least_difference)
        return KP_FASTER;
    return interval->low >= 1 / KP_WORTHWHILE && interval->high <= KP_WORTHWHILE ? KP_SAME
                                                                                 : KP_UNCLEAR;
}

static void warn_of_side(kp_warnings *warnings, const struct kp_side *side, const char *name,
                         struct kp_pool *pool)
{
    if (side->mixes_devices)
        KP_WARN(warnings, pool, "different-gpu", "the %s's runs were on different GPUs", name);
    if (side->has_ranks)
        KP_WARN(warnings, pool, "ranks",
                "the %s's traces are ranks of a job: they are averaged, and count as one run",
                name);
    else if (side->mixes_commands)
        KP_WARN(warnings, pool, "mixed-runs", "the %s's runs are of different commands", name);
    if (side->lacks_device_times)
        KP_WARN(warnings, pool, "no-device-times",
                "the %s lacks device times, so its waits are unattributed", name);
    KP_EACH (doubt, side->doubts)
        KP_WARN(warnings, pool, doubt->kind, "in the %s, %s", name, doubt->message);
}

void kp_compare(struct kp_comparison *comparison, const struct kp_side *reference,
                const struct kp_side *subject, struct kp_pool *pool)
{
    *comparison = (struct kp_comparison){.interval = kp_find_interval(reference, subject)};
    kp_subtract(&comparison->difference, reference, subject, pool);
    comparison->mismatch = kp_check_units(&comparison->difference, pool);
    if (comparison->mismatch)
        comparison->interval.ratio = comparison->interval.low = comparison->interval.high = NAN;
    comparison->standing = judge(&comparison->interval);
    if (comparison->standing >= KP_SAME)
        comparison->difference.cause = KP_CAUSE_NONE;

    kp_warnings *warnings = &comparison->warnings;
    if (comparison->mismatch) {
        KP_WARN(warnings, pool, "different-work", "%s", comparison->mismatch);
        return;
    }
    kp_check_fairness(warnings, &comparison->difference, pool);
    warn_of_side(warnings, reference, "reference", pool);
    warn_of_side(warnings, subject, "subject", pool);
    if (comparison->interval.design == KP_IN_BLOCKS)
        KP_WARN(
            warnings, pool, "not-interleaved",
            "one side ran wholly before the other, so drift widens the interval; alternate them");
    if (comparison->interval.design == KP_IDENTICAL)
        KP_WARN(warnings, pool, "same-recording", "both sides are the same recording");
}
