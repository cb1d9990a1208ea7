#include "analyzer/render/compare/phrases.h"

#include "analyzer/util/text.h"

#include <math.h>

enum {
    LISTED_DIFFERENCES = 9
};

const char *kp_describe_league(struct kp_pool *pool, const struct kp_league *league)
{
    const struct kp_setting *setting = &league->setting;
    const char *size = league->dimensions ? kp_number(pool, setting->rows) : "";
    if (league->dimensions == 2)
        size = kp_format(pool, "%s × %s", size, kp_number(pool, setting->columns));
    const char *text = kp_format(pool, "%s%s%s", size, *size ? " " : "", setting->type);
    if (setting->block[1] > 1)
        text =
            kp_format(pool, "%s · blocks of %u × %u", text, setting->block[0], setting->block[1]);
    else if (setting->block[0] > 1)
        text = kp_format(pool, "%s · blocks of %u", text, setting->block[0]);
    text = kp_format(pool, "%s · step: %s", text, setting->step->meaning);
    return league->device ? kp_format(pool, "%s · %s", text, league->device) : text;
}

/* Adds those of the pairs that differ by half an event per step or more. */
static const char *list(struct kp_pool *pool, const char *text, const kp_pairs *pairs, int *room)
{
    KP_EACH (pair, *pairs) {
        long more = lround(kp_count_of(pair->subject) - kp_count_of(pair->reference));
        if (!more || (*room)-- <= 0)
            continue;
        double bytes = (pair->subject ? pair->subject->bytes : 0) -
                       (pair->reference ? pair->reference->bytes : 0);
        text = kp_format(
            pool, "%s%s%c%s%s", text, *text ? ", " : "", more < 0 ? '-' : '+',
            kp_quantity(pool, (uint64_t)labs(more), kp_pair_name(pair)),
            bytes * (double)more >= 1 ? kp_format(pool, " (%s)", kp_bytes(pool, fabs(bytes))) : "");
    }
    return text;
}

const char *kp_describe_entrant(struct kp_pool *pool, const struct kp_league *league,
                                const struct kp_entrant *entrant)
{
    const struct kp_difference *difference = &entrant->difference;
    int64_t gap = difference->gap.step_ns;
    const char *text = kp_format(pool, "within 5%% of %s", league->reference->label);
    if (difference->cause != KP_CAUSE_NONE && gap > 0)
        text = kp_format(pool, "%s more, which is %.0f%% of its step; %s", kp_duration(pool, gap),
                         100 * (double)gap / (double)entrant->step_ns,
                         kp_describe_cause(pool, difference));
    else if (difference->cause != KP_CAUSE_NONE)
        text = kp_format(pool, "%s less; %s", kp_duration(pool, -gap),
                         kp_describe_cause(pool, difference));

    int room = LISTED_DIFFERENCES;
    const char *events = list(pool, "", &difference->transfers, &room);
    events = list(pool, events, &difference->call_kinds, &room);
    if (room < 0)
        events = kp_format(pool, "%s and %d more", events, -room);
    return *events ? kp_format(pool, "%s. Per step: %s.", text, events)
                   : kp_format(pool, "%s.", text);
}
