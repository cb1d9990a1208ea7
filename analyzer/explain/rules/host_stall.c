/* host-stall: long stretches with no driver call, blamed on the line that follows. Replays with the
 * stretch gone. */
#include "analyzer/explain/rules/rule.h"

#include "analyzer/util/text.h"

static const struct kp_wording wording = {
    "is held up by", "host stall",
    "Find that work with a CPU profiler; shorten it, or move it to another thread if it needs "
    "nothing from the step before.",
    .topic = "host-stall"};

static const struct kp_wording collective = {
    "waits for", "host-side collective",
    "That includes waiting for the slowest rank. With a GPU for each rank, use NCCL."};

/* Gloo has a thread of its own await a download, reduce on the host, and upload the result. Returns
 * the line that made the download, or 0 if this call is no such upload. */
static uint32_t line_of_collective(const struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_call *call = kp_call_at(inquiry, index);
    uint32_t wait = inquiry->graph->calls[index].previous;
    if (kp_site_of(inquiry, index) || call->category != KP_COPY || !(call->flags & KP_FROM_HOST) ||
        wait == KP_NONE || !kp_is_sync(kp_call_at(inquiry, wait)) ||
        !kp_property(inquiry->timeline, "rank"))
        return 0;
    KP_EACH_LINK (link, inquiry->graph, inquiry->graph->calls[wait].awaited) {
        uint32_t download = inquiry->graph->operations[link].submitter;
        if (kp_call_at(inquiry, download)->flags & KP_TO_HOST)
            return kp_site_of(inquiry, download);
    }
    return 0;
}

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
    uint32_t before = kp_site_of(inquiry, example);
    const char *since =
        before && before != finding->site
            ? kp_format(pool, " since %s", kp_site_label(pool, &inquiry->sites->all.items[before]))
            : "";
    const char *range = range_in_gap(inquiry->timeline, example, stalled);
    finding->summary = kp_format(pool, "%s On average that is %s with no GPU call%s%s.",
                                 finding->summary, kp_duration(pool, total / KP_MAX(count, 1)),
                                 since, range ? kp_format(pool, ", mostly in '%s'", range) : "");
}

static void find(struct kp_inquiry *inquiry)
{
    if (inquiry->verdict == KP_STARTUP)
        return;
    kp_reset_plan(inquiry);
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call_node *node = &inquiry->graph->calls[index];
        struct kp_overheads overheads = kp_overheads_at(inquiry, index);
        int64_t threshold = kp_stalls_regularly(inquiry, index) ? overheads.usual : overheads.stall;
        if (node->after == KP_NONE || inquiry->plan.calls[index].gap <= threshold)
            continue;
        /* Time next to a load is the compiler's, and a thread that only polls stalls nothing. */
        const struct kp_call *call = kp_call_at(inquiry, index);
        bool compiles = call->category == KP_LOAD || node->compiling ||
                        kp_call_at(inquiry, node->after)->category == KP_LOAD;
        if (compiles || kp_is_poll(call) || kp_gap_inside(inquiry, index) <= threshold)
            continue;
        uint32_t line = line_of_collective(inquiry, index);
        kp_suspect(inquiry, index, line ? line : kp_site_of(inquiry, index),
                   line ? &collective : &wording);
    }
    size_t first = inquiry->findings->count;
    kp_judge_lines(inquiry, fix);
    kp_reset_plan(inquiry);
    for (size_t i = first; i < inquiry->findings->count; i++)
        say_how_long(inquiry, &inquiry->findings->items[i]);
    kp_judge_rare_events(inquiry, false, &wording);
}

const struct kp_rule kp_host_stall_rule = {"host-stall", 0, KP_SPECIFIC, find};
