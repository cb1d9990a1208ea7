/* device-gaps: the host is ahead, yet the gaps between kernels add up. Replays with CUDA graphs. */
#include "analyzer/explain/rules/capture.h"

static const struct kp_wording wording = {
    "makes",
    "queued launch",
    .general = "The host is ahead; the GPU pauses between kernels. Replay a graph, or fuse "
               "kernels." KP_GRAPH_CAVEAT KP_MERGE_CAVEAT,
    .advice =
        {
            [KP_TAICHI] = "The host is ahead; the GPU pauses between kernels. Merge top-level "
                          "loops." KP_MERGE_CAVEAT,
            [KP_CUPY] = "The host is ahead; the GPU pauses between kernels. Use cp.fuse or a "
                        "graph." KP_GRAPH_CAVEAT,
            [KP_NUMBA] =
                "The host is ahead; the GPU pauses between kernels. Merge kernels." KP_MERGE_CAVEAT,
            [KP_PYTORCH] = "The host is ahead; the GPU pauses between kernels. Use torch.compile.",
            [KP_JAX] = "The host is ahead; the GPU pauses between kernels. Put more under one "
                       "jax.jit." KP_JIT_CAVEAT,
            [KP_OPENCL] = "The host is ahead; the device pauses between kernels. Fuse "
                          "kernels." KP_MERGE_CAVEAT,
            [KP_PYOPENCL] = "The host is ahead; the device pauses between kernels. Fuse "
                            "kernels." KP_MERGE_CAVEAT,
        },
};

static void find(struct kp_inquiry *inquiry)
{
    if (inquiry->evidence.ledger->queued_latency && !kp_host_is_behind(inquiry))
        kp_judge_capture(inquiry, &wording, NULL);
}

const struct kp_rule kp_device_gaps_rule = {"device-gaps", KP_ALWAYS_TOLD, 0, find};
