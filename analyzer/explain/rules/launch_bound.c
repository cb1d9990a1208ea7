/* launch-bound: many short kernels, with the GPU waiting for the host. Replays with CUDA graphs. */
#include "analyzer/explain/rules/capture.h"

#include "analyzer/util/spread.h"

static const struct kp_wording wording = {
    "makes", "short launch",
    .general = "Capture them once with cudaStreamBeginCapture and replay the graph, or fuse kernels.",
    .advice = {
        [KP_TAICHI] = "Do more in each @ti.kernel: merge kernels, or move the Python loop inside.",
        [KP_CUPY] = "Capture them with Stream.begin_capture() and replay the graph, or use cp.fuse.",
        [KP_NUMBA] = "Do more in each kernel: merge kernels, or move the Python loop inside.",
        [KP_PYTORCH] = "Replay them as a graph: torch.compile(mode=\"reduce-overhead\") or "
                       "torch.cuda.graph.",
        [KP_TRITON] = "Capture them with torch.cuda.graph and replay it, or fuse the kernels.",
        [KP_JAX] = "Put the whole step under one jax.jit, and the loop in lax.scan.",
        [KP_CUDA_JL] = "Fuse the broadcasts, or wrap the step in CUDA.@captured.",
    },
};

static void find(struct kp_inquiry *inquiry)
{
    /* Without device times, only a verdict shows that the GPU is waiting. */
    bool known = inquiry->evidence.untraced_ns != KP_UNKNOWN;
    if (known ? kp_host_is_behind(inquiry) : inquiry->evidence.verdict == KP_HOST_BOUND)
        kp_judge_capture(inquiry, &wording);
}

const struct kp_rule kp_launch_bound_rule = {"launch-bound", 0, KP_BLOCKS_CAPTURE, find};
