/* blocking-copy: copies between host and device that wait for the queue, or come in numbers.
 * Replays with a line's many copies as one in each step, and a lone one not waited for. */
#include "analyzer/explain/rules/rule.h"

enum {
    MANY = 8 /* of one line in a step; fewer may well be unrelated buffers */
};

enum {
    UP,
    DOWN
};

static const struct kp_wording many[] = {
    [UP] = {"uploads", "separate piece",
            "Gather them in one host buffer and upload that." KP_GATHER_CAVEAT,
            .topic = "many-uploads"},
    [DOWN] = {"downloads", "separate piece",
              "Fetch them with one copy, and split it on the host." KP_GATHER_CAVEAT},
};

static const struct kp_wording lone[] = {
    [UP] = {"waits for the GPU in", "upload",
            "Copy from pinned memory with an asynchronous call." KP_PINNED_CAVEAT,
            .topic = "blocking-upload"},
    [DOWN] = {"waits for the GPU in", "download",
              "Copy to pinned memory with an asynchronous call, and use the data a step "
              "later." KP_PINNED_CAVEAT KP_STALE_CAVEAT,
              .topic = "blocking-download"},
};

/* Scalars and large pageable buffers have rules of their own. */
static bool is_candidate(const struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_call *call = kp_call_at(inquiry, index);
    unsigned direction = call->flags & (KP_FROM_HOST | KP_TO_HOST | KP_MANAGED);
    return call->category == KP_COPY && kp_took_effect(call) && !inquiry->roles[index] &&
           (direction == KP_FROM_HOST || direction == KP_TO_HOST) &&
           (call->bytes < KP_BULK_BYTES || call->flags & KP_PINNED);
}

static size_t side_of(const struct kp_inquiry *inquiry, uint32_t index)
{
    return kp_call_at(inquiry, index)->flags & KP_TO_HOST ? DOWN : UP;
}

/* The sync with which the same line finishes the copy, or KP_NONE. */
static uint32_t sync_after(const struct kp_inquiry *inquiry, uint32_t copy)
{
    enum {
        REACH = 4 /* calls; a framework may look something up in between */
    };
    uint32_t last = copy;
    for (uint32_t at = copy + 1; at < inquiry->timeline->calls.count && at - copy <= REACH; at++) {
        if (inquiry->graph->calls[at].previous != last)
            continue;
        const struct kp_call *call = kp_call_at(inquiry, last = at);
        if (kp_site_of(inquiry, at) != kp_site_of(inquiry, copy) || kp_submits(call))
            break;
        if (kp_is_sync(call))
            return at;
    }
    return KP_NONE;
}

static void stop_waiting(struct kp_inquiry *inquiry, uint32_t index)
{
    struct kp_call_delays *delays = &inquiry->plan.calls[index];
    const struct kp_call *call = kp_call_at(inquiry, index);
    if (kp_is_sync(call)) {
        kp_remove_call(&inquiry->plan, inquiry->timeline, index);
        return;
    }
    *delays = (struct kp_call_delays){
        .gap = delays->gap, .sleeps = delays->sleeps, .lead = inquiry->costs->ns[KP_COST_LAUNCH]};
    KP_EACH_OPERATION (at, inquiry->timeline, call)
        inquiry->plan.operations[at].latency = inquiry->graph->usual_latency;
}

/* The copy that stays is a step's first upload, or its last download. It moves all the bytes. */
static void gather(struct kp_inquiry *inquiry, uint32_t index)
{
    uint32_t keeper = inquiry->partners[index];
    const struct kp_call *call = kp_call_at(inquiry, index);
    if (inquiry->claims[index] & KP_CLAIMS_GAP) {
        inquiry->plan.calls[index].sleeps = false;
        int64_t dispatch = keeper == index ? kp_overheads_at(inquiry, index).longest : 0;
        inquiry->plan.calls[index].gap -= KP_MAX(kp_gap_inside(inquiry, index) - dispatch, 0);
    }
    if (keeper == index)
        return;
    uint32_t kept = keeper == KP_NONE ? KP_NONE : kp_call_at(inquiry, keeper)->operation;
    if (kept != KP_NONE)
        inquiry->plan.operations[kept].duration += kp_pinned_copy_time(inquiry, call);
    kp_remove_statement(inquiry, index);
}

struct tally {
    uint32_t step, count, keeper; /* of a line's copies one way, in the step that it last had any */
    bool many;
};

static struct tally *tally_of(const struct kp_inquiry *inquiry, struct tally *tallies,
                              uint32_t index)
{
    return &tallies[(size_t)kp_site_of(inquiry, index) * 2 + side_of(inquiry, index)];
}

static void find_keepers(struct kp_inquiry *inquiry, struct tally *tallies)
{
    KP_EACH (step, inquiry->window->steps) {
        for (uint32_t index = step->first; index < step->end; index++) {
            if (!is_candidate(inquiry, index))
                continue;
            struct tally *tally = tally_of(inquiry, tallies, index);
            if (tally->step != step->end)
                *tally = (struct tally){step->end, 0, index, tally->many};
            tally->many |= ++tally->count >= MANY;
            tally->keeper = side_of(inquiry, index) == DOWN ? index : tally->keeper;
        }
        for (uint32_t index = step->first; index < step->end; index++)
            if (is_candidate(inquiry, index))
                inquiry->partners[index] = tally_of(inquiry, tallies, index)->keeper;
    }
}

static void suspect_copies(struct kp_inquiry *inquiry, struct tally *tallies, bool numerous)
{
    inquiry->suspects.count = 0;
    KP_EACH_CALL (index, inquiry->window) {
        uint32_t site = kp_site_of(inquiry, index);
        if (!is_candidate(inquiry, index) || tally_of(inquiry, tallies, index)->many != numerous ||
            kp_is_blamed(inquiry, site, "round-trip-copy"))
            continue;
        uint32_t sync = sync_after(inquiry, index);
        if (!numerous && sync == KP_NONE && !inquiry->graph->calls[index].blocking)
            continue;
        kp_suspect(inquiry, index, site, &(numerous ? many : lone)[side_of(inquiry, index)]);
        if (sync != KP_NONE) {
            inquiry->partners[sync] = inquiry->partners[index] == index ? sync : KP_NONE;
            kp_suspect(inquiry, sync, site, NULL);
        }
    }
}

static bool only_orders(const struct kp_call *call)
{
    return call->category == KP_EVENT_RECORD || call->category == KP_STREAM_WAIT ||
           call->category == KP_HOST_FUNCTION;
}

/* A framework may hand each piece to a thread of its own. The statement's events and callbacks are
 * then for the pieces, and so is all of its time until it launches. */
static void suspect_errands(struct kp_inquiry *inquiry, struct tally *tallies)
{
    KP_SCRATCH(scratch);
    const uint32_t *waiters = inquiry->sites->waiter_of_call;
    bool *hands_over = KP_NEW(&scratch, bool, inquiry->sites->all.count), uploading = false;
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        uint32_t site = kp_site_of(inquiry, index);
        bool is_piece = waiters && waiters[index] && is_candidate(inquiry, index) &&
                        side_of(inquiry, index) == UP && tally_of(inquiry, tallies, index)->many;
        bool ends = uploading && call->category == KP_LAUNCH;
        uploading = is_piece || (uploading && !ends);
        hands_over[site] |= is_piece;
        if (!hands_over[site] || !(is_piece || ends || only_orders(call)))
            continue;
        inquiry->claims[index] |= KP_CLAIMS_GAP;
        if (!is_piece) {
            inquiry->partners[index] = ends ? index : KP_NONE;
            kp_suspect(inquiry, index, site, NULL);
        }
    }
}

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    if (!inquiry->window->loop_steps)
        return;
    struct tally *tallies = KP_NEW(&scratch, struct tally, inquiry->sites->all.count * 2);
    inquiry->partners = KP_NEW(&scratch, uint32_t, inquiry->timeline->calls.count);
    find_keepers(inquiry, tallies);
    suspect_copies(inquiry, tallies, true);
    suspect_errands(inquiry, tallies);
    kp_judge_lines(inquiry, gather);
    suspect_copies(inquiry, tallies, false);
    kp_judge_lines(inquiry, stop_waiting);
    inquiry->partners = NULL;
}

const struct kp_rule kp_blocking_copy_rule = {
    "blocking-copy", KP_SPECIFIC | KP_BLOCKS_CAPTURE | KP_ENDS_WAITS, 0, find};
