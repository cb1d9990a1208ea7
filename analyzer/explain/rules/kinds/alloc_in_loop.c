/* alloc-in-loop: buffers allocated and freed in the steps. The line that frees is blamed, since a
 * free waits for the device; but where a framework's allocator does more, the line that makes the
 * array is. Replays with the buffer reused. */
#include "analyzer/explain/rules/rule.h"

static const struct kp_wording wording = {
    "frees", "fresh buffer",
    "Allocate once, before the loop, or use cudaMallocAsync's pool." KP_REUSE_CAVEAT KP_FREE_CAVEAT,
    .topic = "alloc-in-loop"};

static const struct kp_wording made = {"makes", "fresh array", "Make it once, before the loop.",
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
    if (!kp_is_sync(kp_call_at(inquiry, call)) || inquiry->claims[call] & KP_CLAIMS_CALL) {
        kp_remove_statement(inquiry, call);
        return;
    }
    struct kp_call_delays *delays = &inquiry->plan.calls[call];
    int64_t usual = inquiry->costs->ns[KP_COST_SYNC];
    delays->lead = KP_MIN(delays->lead, usual);
    delays->tail = KP_MIN(delays->tail, usual);
    delays->wake = KP_MIN(delays->wake, usual);
}

static bool is_in_allocator(const struct kp_inquiry *inquiry, uint32_t call)
{
    const char *const *allocator = kp_framework_at(inquiry, call)->allocator;
    return allocator &&
           kp_stack_shows(inquiry->gaps->stacks, kp_stack_of_call(inquiry, call), allocator);
}

/* `makers` has, for a line that makes or ends an array, the one that makes it. */
static void suspect_allocators(struct kp_inquiry *inquiry, const uint32_t *makers)
{
    KP_EACH_CALL (index, inquiry->window) {
        uint32_t maker = makers[kp_site_of(inquiry, index)];
        if (maker && is_in_allocator(inquiry, index)) {
            kp_suspect(inquiry, index, maker,
                       kp_call_at(inquiry, index)->category == KP_ALLOC ? &made : NULL);
            inquiry->claims[index] |= KP_CLAIMS_CALL;
        }
    }
}

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH_MAP(allocations);
    uint32_t *makers = KP_NEW(inquiry->scratch, uint32_t, inquiry->sites->all.count);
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
        if (allocation != KP_NONE && kp_site_of(inquiry, allocation) &&
            is_in_allocator(inquiry, allocation)) {
            makers[kp_site_of(inquiry, index)] = makers[kp_site_of(inquiry, allocation)] =
                kp_site_of(inquiry, allocation);
        } else if (allocation != KP_NONE) {
            uint32_t site = kp_site_of(inquiry, index);
            bool refills = call->flags & KP_ASYNC && refills_pool(inquiry, allocation);
            emptying = refills ? site : emptying;
            kp_suspect(inquiry, allocation, site, NULL);
            kp_suspect(inquiry, index, site, refills ? &emptied : &wording);
        }
    }
    suspect_allocators(inquiry, makers);
    kp_judge_lines(inquiry, fix);
}

const struct kp_rule kp_alloc_in_loop_rule = {
    "alloc-in-loop", KP_SPECIFIC | KP_BLOCKS_CAPTURE | KP_ENDS_WAITS, 0, find};
