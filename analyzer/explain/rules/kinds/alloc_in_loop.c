/* alloc-in-loop: buffers allocated and freed in the steps. The line that frees is blamed, since a
 * free waits for the device. Replays with the buffer reused. */
#include "analyzer/explain/rules/rule.h"

static const struct kp_wording wording = {
    "frees", "fresh buffer",
    "Allocate once, before the loop, or use cudaMallocAsync's pool." KP_REUSE_CAVEAT KP_FREE_CAVEAT,
    .topic = "alloc-in-loop"};

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH_MAP(allocations);
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        if (!kp_took_effect(call) || inquiry->roles[index] ||
            (kp_framework_at(inquiry, index)->pools_each_launch && (call->flags & KP_ASYNC)))
            continue;
        uint32_t allocation = kp_pair_allocation(inquiry, &allocations, index);
        if (allocation != KP_NONE) {
            kp_suspect(inquiry, allocation, kp_site_of(inquiry, index), NULL);
            kp_suspect(inquiry, index, kp_site_of(inquiry, index), &wording);
        }
    }
    kp_judge_lines(inquiry, kp_remove_statement);
}

const struct kp_rule kp_alloc_in_loop_rule = {
    "alloc-in-loop", KP_SPECIFIC | KP_BLOCKS_CAPTURE | KP_ENDS_WAITS, 0, find};
