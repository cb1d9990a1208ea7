/* alloc-in-loop: buffers allocated and freed in the steps. The line that frees is blamed, since a
 * free waits for the device. Replays with the buffer reused. */
#include "analyzer/explain/rules/rule.h"

static const struct kp_wording wording = {
    "frees",
    "fresh buffer",
    .general = "Allocate once, before the loop, or use cudaMallocAsync's pool." KP_REUSE_CAVEAT
        KP_FREE_CAVEAT,
    .advice =
        {
            [KP_TAICHI] = "Create the ti.ndarray or field once, before the loop." KP_REUSE_CAVEAT,
            [KP_CUPY] = "Leave the memory pool on, and keep free_all_blocks() out of the loop.",
            [KP_NUMBA] = "Create the cuda.device_array once, before the loop." KP_REUSE_CAVEAT,
            [KP_PYTORCH] =
                "Keep torch.cuda.empty_cache() out of the loop, so that memory is reused.",
            [KP_JAX] = "Leave XLA_PYTHON_CLIENT_ALLOCATOR at its default, which pools memory.",
            [KP_CUDA_JL] = "Allocate the CuArray once and update it in place." KP_REUSE_CAVEAT,
            [KP_OPENCL] =
                "Call clCreateBuffer once, before the loop, and reuse the buffer." KP_REUSE_CAVEAT,
            [KP_PYOPENCL] = "Create the buffer once, or give arrays a "
                            "pyopencl.tools.MemoryPool." KP_REUSE_CAVEAT,
        },
};

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH_MAP(allocations);
    KP_EACH_CALL (index, inquiry->evidence.window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        /* Taichi takes a few bytes from a pool for every launch, which no user can change. */
        if (!kp_took_effect(call) || inquiry->evidence.roles[index] ||
            (kp_framework_at(inquiry, index) == KP_TAICHI && (call->flags & KP_ASYNC)))
            continue;
        uint32_t allocation = kp_pair_allocation(inquiry, &allocations, index);
        if (allocation != KP_NONE) {
            kp_suspect(inquiry, allocation, kp_site_of(inquiry, index), NULL);
            kp_suspect(inquiry, index, kp_site_of(inquiry, index), &wording);
        }
    }
    kp_judge_lines(inquiry, kp_remove_statement);
}

const struct kp_rule kp_alloc_in_loop_rule = {"alloc-in-loop", KP_SPECIFIC | KP_BLOCKS_CAPTURE, 0,
                                              find};
