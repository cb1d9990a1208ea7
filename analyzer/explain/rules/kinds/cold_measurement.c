/* cold-measurement: a timing that is mostly a first launch's loading. It is about a number that the
 * program prints, not about its speed, so it looks at the whole run and predicts nothing. */
#include "analyzer/explain/rules/rule.h"

#include "analyzer/util/text.h"

#include <math.h>

enum {
    SPOILING_DIVISOR = 2 /* loading of this share of the GPU's work makes a timing 50% too long */
};

static const struct kp_wording wording = {
    "makes", "launch", "Launch it once before timing, then time many launches." KP_RERUN_CAVEAT,
    .topic = "cold-measurement"};

/* Sums over the calls before each one. */
struct prefix {
    int64_t loading, device;
    uint32_t last_cold_launch; /* plus one */
};

static struct prefix *add_up(const struct kp_inquiry *inquiry, struct kp_pool *pool)
{
    const struct kp_timeline *timeline = inquiry->timeline;
    struct prefix *sums = KP_NEW(pool, struct prefix, timeline->calls.count + 1);
    int64_t loaded_at_last_launch = 0;
    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        const struct kp_call_delays *delays = &inquiry->graph->untraced.calls[i];
        struct prefix *sum = &sums[i + 1];
        *sum = sums[i];
        sum->loading += call->category == KP_LOAD
                            ? delays->lead
                            : KP_MIN(inquiry->graph->calls[i].compiling, delays->lead);
        KP_EACH_OPERATION (at, timeline, call)
            sum->device +=
                timeline->operations.items[at].end - timeline->operations.items[at].start;
        if (call->category == KP_LAUNCH && call->operation != KP_NONE) {
            if (sum->loading > loaded_at_last_launch)
                sum->last_cold_launch = i + 1;
            loaded_at_last_launch = sum->loading;
        }
    }
    return sums;
}

static void report(struct kp_inquiry *inquiry, uint32_t launch, const char *how, int64_t loading,
                   int64_t device)
{
    struct kp_pool *pool = inquiry->pool;
    uint32_t site = kp_site_of(inquiry, launch);
    struct kp_finding *finding = kp_add_finding(inquiry, site, 1, NAN, &wording);
    finding->count = 1;
    finding->summary =
        kp_format(pool, "%s is a first launch, %s: %s of loading beside %s of GPU work.",
                  kp_site_label(pool, &inquiry->sites->all.items[site]), how,
                  kp_duration(pool, loading), kp_duration(pool, device));
}

/* Adds up what each line's event pairs enclose: one cold sample among many does not spoil a mean.
 */
static bool find_timed_by_events(struct kp_inquiry *inquiry, const struct prefix *sums)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(recorded_by);
    struct prefix *timed = KP_NEW(&scratch, struct prefix, inquiry->sites->all.count);
    for (uint32_t i = 0; i < inquiry->timeline->calls.count; i++) {
        const struct kp_call *call = kp_call_at(inquiry, i);
        if (call->category == KP_EVENT_RECORD && kp_took_effect(call))
            kp_map_put(&recorded_by, call->object, i + 1);
        if (call->category != KP_EVENT_ELAPSED || call->failed || !kp_site_of(inquiry, i))
            continue;
        uint32_t start = kp_map_get(&recorded_by, call->source);
        uint32_t stop = kp_map_get(&recorded_by, call->destination);
        if (!start || stop <= start)
            continue;
        struct prefix *line = &timed[kp_site_of(inquiry, i)];
        line->loading += sums[stop].loading - sums[start].loading;
        line->device += sums[stop].device - sums[start].device;
        if (sums[stop].last_cold_launch > start)
            line->last_cold_launch = sums[stop].last_cold_launch;
    }
    size_t before = inquiry->findings->count;
    for (size_t site = 0; site < inquiry->sites->all.count; site++)
        if (timed[site].last_cold_launch &&
            timed[site].loading * SPOILING_DIVISOR >= timed[site].device)
            report(inquiry, timed[site].last_cold_launch - 1, "timed by events",
                   timed[site].loading, timed[site].device);
    return inquiry->findings->count > before;
}

/* The last kernel of a program with no loop, run just once and then waited for by the user. */
static void find_lone_sample(struct kp_inquiry *inquiry, const struct prefix *sums)
{
    const struct kp_timeline *timeline = inquiry->timeline;
    uint32_t end = sums[timeline->calls.count].last_cold_launch, launches = 0, first = 0;
    if (inquiry->window->loop_steps || !end)
        return;
    const char *name = kp_launched_name(timeline, kp_call_at(inquiry, end - 1));
    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        launches += kp_launched_name(timeline, kp_call_at(inquiry, i)) == name;
        first = i + 1 < end && kp_submits(kp_call_at(inquiry, i)) ? i + 1 : first;
    }
    uint32_t next = end;
    while (next < timeline->calls.count && !kp_submits(kp_call_at(inquiry, next)) &&
           !kp_is_sync(kp_call_at(inquiry, next)))
        next++;
    int64_t loading = sums[end].loading - sums[first].loading;
    int64_t device = sums[end].device - sums[end - 1].device;
    if (launches == 1 && next < timeline->calls.count && kp_is_sync(kp_call_at(inquiry, next)) &&
        !inquiry->roles[next] && !inquiry->roles[end - 1] && loading * SPOILING_DIVISOR >= device)
        report(inquiry, end - 1, "and the only one that a timer could see", loading, device);
}

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    const struct prefix *sums = add_up(inquiry, &scratch);
    if (!find_timed_by_events(inquiry, sums))
        find_lone_sample(inquiry, sums);
}

const struct kp_rule kp_cold_measurement_rule = {"cold-measurement", 0, 0, find};
