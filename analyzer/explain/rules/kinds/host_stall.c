/* host-stall: host time between calls that is no framework's dispatch. Samples name its cause.
 * Where there are none, a long gap is blamed on the line that follows, and replayed as gone. */
#include "analyzer/explain/rules/stalls.h"

#include "analyzer/explain/host/lines.h"
#include "analyzer/util/text.h"

static const struct kp_wording wording = {
    "is held up by", "host stall",
    "Find that work with a CPU profiler; shorten it, or move it to another thread if it needs "
    "nothing from the step before."};

static void fix(struct kp_inquiry *inquiry, uint32_t call)
{
    inquiry->plan.calls[call].gap -=
        kp_gap_inside(inquiry, call) - kp_overheads_at(inquiry, call).usual;
}

/* The innermost range that holds no call and covers most of the gap between two, or NULL. */
static const char *range_in_gap(const struct kp_timeline *timeline, uint32_t before, uint32_t after)
{
    const struct kp_call *next = &timeline->calls.items[after];
    int64_t start = timeline->calls.items[before].end;
    const char *name = NULL;
    KP_EACH (range, timeline->ranges)
        if (range->thread == next->thread && range->start >= start && range->end <= next->start &&
            (range->end - range->start) * 2 > next->start - start)
            name = range->name;
    return name;
}

/* A helper's gap lies inside the code that waits for it. */
static const struct kp_known_code *known_code_around(const struct kp_inquiry *inquiry,
                                                     uint32_t call)
{
    const struct kp_timeline *timeline = inquiry->timeline;
    const struct kp_known_code *known = NULL;
    uint32_t at = kp_raw_stacks_of(timeline, inquiry->sites, call).waiter;
    for (int depth = 0; at && !known && depth < KP_MOST_FRAMES;
         at = timeline->frames.items[at].caller, depth++)
        if (timeline->frames.items[at].position_count)
            known = kp_known_code_in(
                timeline->positions.items[timeline->frames.items[at].first_position].file);
    return known;
}

static void say_how_long(struct kp_inquiry *inquiry, struct kp_finding *finding)
{
    int64_t total = 0, count = 0;
    uint32_t example = 0, stalled = 0;
    KP_EACH (suspect, inquiry->suspects)
        if (suspect->site == finding->site) {
            total += kp_gap_inside(inquiry, suspect->call);
            count++;
            stalled = suspect->call;
            example = inquiry->graph->calls[suspect->call].after;
        }
    struct kp_pool *pool = inquiry->pool;
    const struct kp_known_code *known = known_code_around(inquiry, stalled);
    finding->advice = known && known->advice ? known->advice : finding->advice;
    finding->state = KP_UNSAMPLED;
    finding->stack = finding->line;
    uint32_t before = kp_site_of(inquiry, example);
    const char *since =
        before && before != finding->site
            ? kp_format(pool, " since %s", kp_site_label(pool, &inquiry->sites->all.items[before]))
            : "";
    const char *range = range_in_gap(inquiry->timeline, example, stalled);
    finding->summary = kp_format(pool, "%s On average that is %s with no driver call%s%s.",
                                 finding->summary, kp_duration(pool, total / KP_MAX(count, 1)),
                                 since, range ? kp_format(pool, ", mostly in '%s'", range) : "");
}

/* Even one sample shows that a gap was a compilation, a collection or a wait for the GIL. */
static bool is_explained(const struct kp_inquiry *inquiry, uint32_t call)
{
    const struct kp_mixture *mixture = kp_mixture_at(inquiry, call);
    return mixture && (mixture->compiler || kp_main_activity(mixture, KP_GC) ||
                       kp_main_activity(mixture, KP_GIL));
}

static void find(struct kp_inquiry *inquiry)
{
    if (inquiry->verdict == KP_STARTUP)
        return;
    kp_reset_plan(inquiry);
    KP_EACH_CALL (index, inquiry->window) {
        if (kp_is_telling(kp_mixture_at(inquiry, index)))
            continue;
        struct kp_overheads overheads = kp_overheads_at(inquiry, index);
        int64_t threshold = kp_stalls_regularly(inquiry, index) ? overheads.usual : overheads.stall;
        if (inquiry->plan.calls[index].gap > threshold && kp_may_stall(inquiry, index) &&
            kp_gap_inside(inquiry, index) > threshold && !is_explained(inquiry, index))
            kp_suspect(inquiry, index, kp_site_of(inquiry, index), &wording);
    }
    size_t first = inquiry->findings->count;
    kp_judge_lines(inquiry, fix);
    kp_reset_plan(inquiry);
    for (size_t i = first; i < inquiry->findings->count; i++)
        say_how_long(inquiry, &inquiry->findings->items[i]);
    inquiry->suspects.count = 0;
    if (inquiry->mixtures)
        kp_judge_causes(inquiry, &wording);
    kp_judge_rare_events(inquiry, false, &wording);
}

const struct kp_rule kp_host_stall_rule = {"host-stall", 0, KP_SPECIFIC, find};
