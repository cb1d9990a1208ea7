/* launch-bound: many short kernels, with the GPU waiting for the host. Replays with CUDA graphs. */
#include "analyzer/explain/rules/capture.h"

#include <string.h>

static const struct kp_wording wording = {
    "makes",
    "short launch",
    .general =
        "Capture them once with cudaStreamBeginCapture and replay the graph, or fuse kernels.",
    .advice =
        {
            [KP_TAICHI] =
                "Do more in each @ti.kernel: merge kernels, or move the Python loop inside.",
            [KP_CUPY] =
                "Capture them with Stream.begin_capture() and replay the graph, or use cp.fuse.",
            [KP_NUMBA] = "Do more in each kernel: merge kernels, or move the Python loop inside.",
            [KP_PYTORCH] = "Replay them as a graph: torch.compile(mode=\"reduce-overhead\") or "
                           "torch.cuda.graph.",
            [KP_TRITON] = "Capture them with torch.cuda.graph and replay it, or fuse the kernels.",
            [KP_JAX] = "Put the whole step under one jax.jit, and the loop in lax.scan.",
            [KP_CUDA_JL] = "Fuse the broadcasts, or wrap the step in CUDA.@captured.",
        },
};

/* The loop inside generate() is not the user's to capture. */
static const struct kp_wording generation = {
    "makes",
    "short launch",
    .general = "Pass cache_implementation=\"static\" to generate(), which then compiles the step "
               "and replays it as a graph.",
};

static bool is_generating(const struct kp_inquiry *inquiry)
{
    const struct kp_timeline *timeline = inquiry->evidence.timeline;
    uint32_t last = inquiry->evidence.window->steps.items[0].end - 1;
    for (uint32_t at = kp_call_at(inquiry, last)->python_stack; at;
         at = timeline->frames.items[at].caller) {
        const struct kp_frame *frame = &timeline->frames.items[at];
        const char *file =
            frame->position_count ? timeline->positions.items[frame->first_position].file : NULL;
        if (file && strstr(file, "/transformers/generation/"))
            return true;
    }
    return false;
}

static void find(struct kp_inquiry *inquiry)
{
    /* Without device times, only a verdict shows that the GPU is waiting. */
    if (inquiry->evidence.untraced ? kp_host_is_behind(inquiry)
                                   : inquiry->evidence.verdict == KP_HOST_BOUND)
        kp_judge_capture(inquiry, is_generating(inquiry) ? &generation : &wording);
}

const struct kp_rule kp_launch_bound_rule = {"launch-bound", 0, KP_BLOCKS_CAPTURE, find};
