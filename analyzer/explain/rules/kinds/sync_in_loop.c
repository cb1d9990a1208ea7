/* sync-in-loop: the host waits for the device in every step. Replays with one wait at the end. */
#include "analyzer/explain/rules/stalls.h"

static const struct kp_wording wording = {
    "makes", "sync",
    "Synchronise once, after the loop: work on a stream already runs in order." KP_WAIT_CAVEAT,
    .topic = "sync-in-loop"};

static const struct kp_wording beside_managed = {
    "makes", "sync",
    "The program has managed memory, and the host may use it unseen. If the host touches "
    "it in the loop, keep the sync, and do that work in a kernel. If not, synchronise once, after "
    "the loop." KP_WAIT_CAVEAT};

static bool has_managed_memory(const struct kp_timeline *timeline)
{
    KP_EACH (call, timeline->calls)
        if (call->category == KP_ALLOC && call->flags & KP_MANAGED && !call->failed)
            return true;
    return false;
}

static void fix(struct kp_inquiry *inquiry, uint32_t call)
{
    if (inquiry->plan.calls[call].sleeps) {
        kp_remove_sleep(inquiry, call);
    } else {
        /* A sync is the lightest of statements: the rest of the gap ends the one before it. */
        kp_remove_call(&inquiry->plan, inquiry->timeline, call);
        inquiry->plan.calls[call].gap -= kp_own_part_of_gap(inquiry, call);
    }
}

/* Whether the call just before is a download that has not arrived without this wait. */
static bool collects_download(const struct kp_inquiry *inquiry, const struct kp_call_node *node)
{
    const unsigned pending = KP_ASYNC | KP_TO_HOST | KP_PINNED;
    return node->previous != KP_NONE &&
           (kp_call_at(inquiry, node->previous)->flags & pending) == pending;
}

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    /* A sync that follows a transfer on the same line is how the framework finishes that copy. */
    bool *transfers = KP_NEW(&scratch, bool, inquiry->sites->all.count);
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        transfers[kp_site_of(inquiry, index)] |= call->category == KP_COPY &&
                                                 !inquiry->roles[index] &&
                                                 (call->flags & (KP_FROM_HOST | KP_TO_HOST));
    }
    const struct kp_wording *words =
        has_managed_memory(inquiry->timeline) ? &beside_managed : &wording;
    int64_t woken = INT64_MIN;
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        const struct kp_call_node *node = &inquiry->graph->calls[index];
        if (node->slept_on != KP_NONE) {
            /* While a thread sleeps, so do its helpers: that is one wait. */
            bool is_new = kp_call_at(inquiry, node->after)->end >= woken;
            uint32_t site = kp_line_of_sleep(inquiry, index);
            if (!inquiry->fetches[site])
                kp_suspect(inquiry, index, site, is_new ? &wording : NULL);
            woken = is_new ? inquiry->timeline->operations.items[node->slept_on].end : woken;
        } else if (node->blocking && (kp_is_sync(call) || kp_is_poll(call)) &&
                   !inquiry->roles[index] && !transfers[kp_site_of(inquiry, index)] &&
                   !collects_download(inquiry, node)) {
            kp_suspect(inquiry, index, kp_site_of(inquiry, index), words);
        }
    }
    kp_suspect_helpers(inquiry);
    kp_judge_lines(inquiry, fix);
}

const struct kp_rule kp_sync_in_loop_rule = {
    "sync-in-loop", KP_SPECIFIC | KP_BLOCKS_CAPTURE | KP_ENDS_WAITS | KP_ALWAYS_TOLD, 0, find};
