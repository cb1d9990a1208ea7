/* scalar-access: single values read or written from the host. Replays with the access gone. */
#include "analyzer/explain/rules/rule.h"

static const struct kp_wording accesses = {
    "makes", "scalar access", "Do the update in a kernel, so that the value stays on the device.",
    .topic = "scalar-access"};

static const struct kp_wording reads = {
    "reads", "scalar",
    "Keep the value on the device, or copy it back only every so many steps." KP_LATE_CAVEAT,
    .topic = "scalar-read", .mixed = &accesses};

static const struct kp_wording elements = {
    "reads", "scalar",
    "It works on one value at a time, as a loop or Python's max(), min() and any() do. Use the "
    "framework's operation on the whole array, and read only its result.",
    .mixed = &accesses};

static const struct kp_wording writes = {
    "writes", "scalar", "Pass the value as a kernel argument, or set it in a kernel.",
    .topic = "scalar-write", .mixed = &accesses};

/* The wait that ends a read may be on a later line, but it is the read that is blamed. */
static uint32_t line_of_access(const struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_call *call = kp_call_at(inquiry, index);
    uint32_t before = inquiry->graph->calls[index].previous;
    bool ends_read = (kp_is_sync(call) || kp_is_poll(call)) && before != KP_NONE &&
                     inquiry->roles[before] == KP_ROLE_READ &&
                     (kp_call_at(inquiry, before)->flags & KP_PINNED);
    return kp_site_of(inquiry, ends_read ? before : index);
}

static void find(struct kp_inquiry *inquiry)
{
    /* Numba frees the buffers of its writes later, several at a time. */
    KP_SCRATCH_MAP(allocations);
    KP_EACH_CALL (index, inquiry->window) {
        uint8_t role = inquiry->roles[index];
        uint32_t allocation = kp_pair_allocation(inquiry, &allocations, index);
        if (kp_is_scalar_role(role))
            kp_suspect(inquiry, index, line_of_access(inquiry, index),
                       role == KP_ROLE_READ    ? &reads
                       : role == KP_ROLE_WRITE ? &writes
                                               : NULL);
        else if (allocation != KP_NONE && kp_is_scalar_role(inquiry->roles[allocation]))
            kp_suspect(inquiry, index, kp_site_of(inquiry, allocation), NULL);
    }
    KP_SCRATCH(scratch);
    const bool *by_element = kp_suspect_element_work(inquiry, &scratch);
    KP_EACH (suspect, inquiry->suspects)
        if (suspect->wording == &reads && by_element[suspect->site])
            suspect->wording = &elements;
    kp_suspect_helpers(inquiry);
    kp_judge_lines(inquiry, kp_remove_statement);
}

const struct kp_rule kp_scalar_access_rule = {
    "scalar-access",
    KP_SPECIFIC | KP_ENDS_FETCHES | KP_BLOCKS_CAPTURE | KP_ENDS_WAITS | KP_ALWAYS_TOLD, 0, find};
