/* scalar-access: single values read or written from the host. Replays with the access gone. */
#include "analyzer/explain/rules/rule.h"

static const struct kp_wording accesses = {
    "makes",
    "scalar access",
    .general = "Do the update in a kernel, so that the value stays on the device.",
    .advice = {[KP_TAICHI] = "Move the update into a @ti.kernel."},
};

static const struct kp_wording reads = {
    "reads",
    "scalar",
    .general =
        "Keep the value on the device, or copy it back only every so many steps." KP_LATE_CAVEAT,
    .advice =
        {
            [KP_TAICHI] = "Reduce in a @ti.kernel, or fetch with to_numpy() every so many "
                          "steps." KP_LATE_CAVEAT,
            [KP_CUPY] = "Keep it a CuPy array; call float(), .item() or .get() every so many "
                        "steps." KP_LATE_CAVEAT,
            [KP_NUMBA] =
                "Reduce in a kernel, or call copy_to_host() every so many steps." KP_LATE_CAVEAT,
            [KP_PYTORCH] = "Keep it a tensor (torch.where for `if`); call .item() every so many "
                           "steps." KP_LATE_CAVEAT,
            [KP_JAX] = "Keep it inside jit (lax.cond, lax.while_loop); fetch every so many "
                       "steps." KP_LATE_CAVEAT,
            [KP_CUDA_JL] = "Replace the @allowscalar read with a broadcast or a reduction.",
            [KP_PYOPENCL] = "Reduce in a kernel; call .get() or enqueue_copy every so many "
                            "steps." KP_LATE_CAVEAT,
        },
    .mixed = &accesses,
};

static const struct kp_wording writes = {
    "writes",
    "scalar",
    .general = "Pass the value as a kernel argument, or set it in a kernel.",
    .advice =
        {
            [KP_TAICHI] = "Set it inside a @ti.kernel, with the value as an argument.",
            [KP_CUPY] = "Assign a Python scalar, which CuPy fills in without a copy.",
            [KP_NUMBA] = "Set it inside a kernel, with the value as an argument.",
            [KP_PYTORCH] = "Use .fill_(value); if the value does not change, create the tensor "
                           "once, outside the loop.",
            [KP_JAX] = "If the value does not change, close over it or jax.device_put it once, "
                       "outside the loop.",
            [KP_CUDA_JL] = "Replace the @allowscalar write with fill! on a view.",
        },
    .mixed = &accesses,
};

/* The wait that ends a read may be on a later line, but it is the read that is blamed. */
static uint32_t line_of_access(const struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_call *call = kp_call_at(inquiry, index);
    uint32_t before = inquiry->evidence.graph->calls[index].previous;
    bool ends_read = (kp_is_sync(call) || kp_is_poll(call)) && before != KP_NONE &&
                     inquiry->evidence.roles[before] == KP_ROLE_READ &&
                     (kp_call_at(inquiry, before)->flags & KP_PINNED);
    return kp_site_of(inquiry, ends_read ? before : index);
}

static void find(struct kp_inquiry *inquiry)
{
    /* Numba frees the buffers of its writes later, several at a time. */
    KP_SCRATCH_MAP(allocations);
    KP_EACH_CALL (index, inquiry->evidence.window) {
        uint8_t role = inquiry->evidence.roles[index];
        uint32_t allocation = kp_pair_allocation(inquiry, &allocations, index);
        if (kp_is_scalar_role(role))
            kp_suspect(inquiry, index, line_of_access(inquiry, index),
                       role == KP_ROLE_READ    ? &reads
                       : role == KP_ROLE_WRITE ? &writes
                                               : NULL);
        else if (allocation != KP_NONE && kp_is_scalar_role(inquiry->evidence.roles[allocation]))
            kp_suspect(inquiry, index, kp_site_of(inquiry, allocation), NULL);
    }
    kp_judge_lines(inquiry, kp_remove_statement);
}

const struct kp_rule kp_scalar_access_rule = {
    "scalar-access", KP_SPECIFIC | KP_BLOCKS_CAPTURE | KP_ALWAYS_TOLD, 0, find};
