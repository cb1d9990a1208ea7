/* alloc-in-loop: buffers allocated and freed in the steps. The line that frees is blamed, since a
 * free waits for the device. Replays with the buffer reused. */
#include "analyzer/explain/rules/rule.h"

static const struct kp_wording wording = {
    "frees", "fresh buffer",
    "Allocate once, before the loop, or use cudaMallocAsync's pool." KP_REUSE_CAVEAT KP_FREE_CAVEAT,
    .topic = "alloc-in-loop"};

static const struct kp_wording emptied = {
    "frees", "pooled buffer",
    "The pool gives its memory back at each sync, and must then get it again. Raise its "
    "cudaMemPoolAttrReleaseThreshold; it then keeps up to that much."};

enum {
    REFILL_FACTOR = 5 /* times a launch; taking what a pool already has costs less than one */
};

static bool refills_pool(const struct kp_inquiry *inquiry, uint32_t allocation)
{
    const struct kp_call *call = kp_call_at(inquiry, allocation);
    return call->flags & KP_ASYNC &&
           call->end - call->start > REFILL_FACTOR * inquiry->costs->ns[KP_COST_LAUNCH];
}

/* The sync stays, without the time in which it empties the pool. */
static void fix(struct kp_inquiry *inquiry, uint32_t call)
{
    if (!kp_is_sync(kp_call_at(inquiry, call))) {
        kp_remove_statement(inquiry, call);
        return;
    }
    struct kp_call_delays *delays = &inquiry->plan.calls[call];
    int64_t usual = inquiry->costs->ns[KP_COST_SYNC];
    delays->lead = KP_MIN(delays->lead, usual);
    delays->tail = KP_MIN(delays->tail, usual);
    delays->wake = KP_MIN(delays->wake, usual);
}

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH_MAP(allocations);
    uint32_t emptying = KP_NONE; /* the line whose buffer the next sync gives back */
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        if (kp_is_sync(call) && emptying != KP_NONE) {
            kp_suspect(inquiry, index, emptying, NULL);
            emptying = KP_NONE;
        }
        if (!kp_took_effect(call) || inquiry->roles[index] ||
            (kp_framework_at(inquiry, index)->pools_each_launch && (call->flags & KP_ASYNC)))
            continue;
        uint32_t allocation = kp_pair_allocation(inquiry, &allocations, index);
        if (allocation != KP_NONE) {
            uint32_t site = kp_site_of(inquiry, index);
            bool refills = call->flags & KP_ASYNC && refills_pool(inquiry, allocation);
            emptying = refills ? site : emptying;
            kp_suspect(inquiry, allocation, site, NULL);
            kp_suspect(inquiry, index, site, refills ? &emptied : &wording);
        }
    }
    kp_judge_lines(inquiry, fix);
}

const struct kp_rule kp_alloc_in_loop_rule = {
    "alloc-in-loop", KP_SPECIFIC | KP_BLOCKS_CAPTURE | KP_ENDS_WAITS, 0, find};
