/* managed-memory: pages that migrate in each step. They may have been recorded for a few steps
 * only, so those show what share of each place's time the page faults take. Replays without that
 * share.
 */
#include "analyzer/explain/rules/stalls.h"

#include "analyzer/util/text.h"

enum {
    FEWEST_TIMES = 3,          /* fewer migrations at one place may be its first touches */
    LONGEST_FAULT_NS = 500000, /* that the driver works between two migrations of one burst */
};

static const struct kp_wording both_ways = {"touches managed memory", "time",
                                            "Do that work in a kernel, so that the pages stay on "
                                            "the GPU. While the host touches them, keep "
                                            "the sync before it."};

static const struct kp_wording one_way = {"waits for managed pages in", "kernel",
                                          "Fill the memory in a kernel, or move it in one go with "
                                          "cudaMemPrefetchAsync before the launch."};

/* The gaps before the calls from one stack, or their kernels, while migrations were recorded. */
struct place {
    size_t times, migrating;
    double ns, faulting_ns, bytes;
};

struct places {
    KP_ARRAY(struct place) all;
    struct kp_map numbers;
};

static uint64_t key_of(const struct kp_inquiry *inquiry, uint32_t index, bool on_host)
{
    const struct kp_call *call = kp_call_at(inquiry, index);
    return kp_mix(kp_mix(kp_stack_key(call), call->category == KP_LAUNCH ? call->object : 0),
                  on_host);
}

static size_t first_migration_from(const struct kp_timeline *timeline, int64_t time)
{
    size_t low = 0, high = timeline->migrations.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (timeline->migrations.items[middle].start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void note(struct places *places, const struct kp_inquiry *inquiry, uint32_t index,
                 bool on_host, struct kp_stretch time)
{
    const struct kp_timeline *timeline = inquiry->timeline;
    struct place *place =
        KP_AT_IN(inquiry->scratch, places->all,
                 kp_map_number(&places->numbers, key_of(inquiry, index, on_host)) - 1);
    int64_t faulting = 0, last_end = 0;
    for (size_t i = first_migration_from(timeline, time.start);
         i < timeline->migrations.count && timeline->migrations.items[i].start < time.end; i++) {
        const struct kp_migration *migration = &timeline->migrations.items[i];
        int64_t end = KP_MIN(migration->end, time.end);
        if ((on_host && !migration->to_host) || end <= last_end)
            continue;
        bool continues = faulting && migration->start - last_end < LONGEST_FAULT_NS;
        faulting += end - (continues ? last_end : migration->start);
        last_end = end;
        place->bytes += (double)migration->bytes;
    }
    int64_t length = time.end - time.start - (on_host ? kp_switching_time(timeline, time) : 0);
    place->times++;
    place->migrating += faulting > 0;
    place->ns += faulting ? (double)KP_MAX(length, faulting) : 0;
    place->faulting_ns += (double)faulting;
}

static void find_places(struct places *places, const struct kp_inquiry *inquiry)
{
    const struct kp_timeline *timeline = inquiry->timeline;
    int64_t start = timeline->migrations.items[0].start,
            end = timeline->migrations.items[timeline->migrations.count - 1].end;
    for (uint32_t index = kp_first_call_from(timeline, start); index < timeline->calls.count;
         index++) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        uint32_t previous = inquiry->graph->calls[index].previous;
        if (previous != KP_NONE && !call->resumes && kp_call_at(inquiry, previous)->end < end)
            note(places, inquiry, index, true,
                 (struct kp_stretch){kp_call_at(inquiry, previous)->end, call->start});
        KP_EACH_OPERATION (at, timeline, call) {
            const struct kp_operation *operation = &timeline->operations.items[at];
            if (operation->kind == KP_OPERATION_KERNEL && operation->start < end)
                note(places, inquiry, index, false,
                     (struct kp_stretch){operation->start, operation->end});
        }
    }
}

/* NULL unless pages migrate there as a rule. */
static const struct place *place_of(const struct places *places, const struct kp_inquiry *inquiry,
                                    uint32_t index, bool on_host)
{
    uint32_t number = kp_map_get(&places->numbers, key_of(inquiry, index, on_host));
    const struct place *place = number ? &places->all.items[number - 1] : NULL;
    return place && place->migrating >= FEWEST_TIMES && place->migrating * 2 > place->times ? place
                                                                                            : NULL;
}

static int64_t faulting_part(const struct place *place, int64_t time)
{
    return (int64_t)(place->faulting_ns / place->ns * (double)time);
}

static uint32_t line_that_touches(const struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_mixture *mixture = kp_mixture_at(inquiry, index);
    const struct kp_activity *running = mixture ? kp_main_activity(mixture, KP_RUNNING) : NULL,
                             *blocked = mixture ? kp_main_activity(mixture, KP_BLOCKED) : NULL;
    return running ? running->site : blocked ? blocked->site : kp_site_of(inquiry, index);
}

/* The last wait before the host's touch is what makes that safe. */
static void claim_guard(struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_call_node *nodes = inquiry->graph->calls;
    inquiry->claims[index] |= KP_CLAIMS_GAP;
    for (uint32_t at = nodes[index].previous; at != KP_NONE; at = nodes[at].previous) {
        if (nodes[at].blocking)
            inquiry->claims[at] |= KP_CLAIMS_CALL;
        if (nodes[at].blocking || inquiry->claims[at] & KP_CLAIMS_GAP)
            break;
    }
}

struct traffic {
    size_t count;
    double bytes;
    int64_t longest;
    uint32_t site;
};

static void add_traffic(struct traffic *traffic, const struct place *place, int64_t time,
                        uint32_t site)
{
    traffic->count++;
    traffic->bytes += place->bytes / (double)place->times;
    if (time >= traffic->longest) {
        traffic->longest = time;
        traffic->site = site;
    }
}

static void find(struct kp_inquiry *inquiry)
{
    const struct kp_timeline *timeline = inquiry->timeline;
    if (!timeline->migrations.count || !inquiry->window->loop_steps)
        return;
    struct places places = {0};
    find_places(&places, inquiry);
    struct traffic down = {0}, up = {0};
    kp_reset_plan(inquiry);
    KP_EACH_CALL (index, inquiry->window) {
        const struct place *place = place_of(&places, inquiry, index, true);
        if (place) {
            int64_t time = faulting_part(place, kp_gap_inside(inquiry, index));
            inquiry->plan.calls[index].gap -= time;
            add_traffic(&down, place, time, line_that_touches(inquiry, index));
            claim_guard(inquiry, index);
        }
        place = place_of(&places, inquiry, index, false);
        uint32_t kernel = kp_call_at(inquiry, index)->operation;
        if (place && kernel != KP_NONE) {
            int64_t time = faulting_part(place, inquiry->plan.operations[kernel].duration);
            inquiry->plan.operations[kernel].duration -= time;
            add_traffic(&up, place, time, kp_site_of(inquiry, index));
        }
    }
    kp_map_deinit(&places.numbers);
    const struct traffic *blamed = down.count ? &down : &up;
    struct kp_finding *finding =
        blamed->count
            ? kp_add_finding(inquiry, blamed->site, blamed->count,
                             kp_predict(inquiry, blamed->count), down.count ? &both_ways : &one_way)
            : NULL;
    if (!finding)
        return;
    KP_SCRATCH(scratch);
    double steps = (double)inquiry->window->steps.count;
    finding->stack = finding->line = 0;
    finding->summary = kp_format(
        inquiry->pool, "%s In each step, pages of %s migrate to the host and of %s to the GPU.",
        finding->summary, kp_bytes(&scratch, down.bytes / steps),
        kp_bytes(&scratch, up.bytes / steps));
}

const struct kp_rule kp_managed_memory_rule = {"managed-memory", KP_SPECIFIC | KP_BLOCKS_CAPTURE, 0,
                                               find};
