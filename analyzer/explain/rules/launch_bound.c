/* launch-bound: many short kernels, with the GPU waiting for the host. Replays with CUDA graphs. */
#include "analyzer/explain/rules/capture.h"

#include <string.h>

static const struct kp_wording wording = {
    "makes",
    "short launch",
    .general = "Capture them once with cudaStreamBeginCapture and replay the graph, or fuse "
               "kernels." KP_GRAPH_CAVEAT KP_MERGE_CAVEAT,
    .advice =
        {
            [KP_TAICHI] =
                "Join the bodies of several kernels in one @ti.kernel, or replay them with "
                "ti.graph. Repeat time steps in a kernel only with ti.static(range(n)): a plain "
                "outer loop runs in parallel, and they would race.",
            [KP_CUPY] = "Capture them with Stream.begin_capture() and replay the graph, or use "
                        "cp.fuse." KP_GRAPH_CAVEAT,
            [KP_NUMBA] = "Merge kernels." KP_MERGE_CAVEAT,
            [KP_PYTORCH] = ("Replay them as a graph: torch.compile(mode=\"reduce-overhead\") or "
                            "torch.cuda.graph." KP_GRAPH_CAVEAT),
            [KP_TRITON] = "Capture them with torch.cuda.graph and replay it, or fuse the "
                          "kernels." KP_GRAPH_CAVEAT KP_MERGE_CAVEAT,
            [KP_JAX] =
                "Put the whole step under one jax.jit, and the loop in lax.scan." KP_JIT_CAVEAT,
            [KP_CUDA_JL] = "Fuse the broadcasts, or wrap the step in CUDA.@captured.",
            [KP_OPENCL] =
                "Record them once in a cl_khr_command_buffer, or fuse kernels." KP_GRAPH_CAVEAT
                    KP_MERGE_CAVEAT,
            [KP_PYOPENCL] = "Merge kernels, or use one ElementwiseKernel." KP_MERGE_CAVEAT,
        },
};

/* The loop inside generate() is not the user's to capture, and only the model's part of it can be.
 */
static const struct kp_wording generation = {
    "makes",
    "short launch",
    .general = "Pass cache_implementation=\"static\" to generate(), which then compiles the model "
               "and replays it as a graph.",
};

/* For each frame, whether it or one of its callers is in a file whose path holds `part`. */
static const bool *find_frames_under(const struct kp_timeline *timeline, const char *part,
                                     struct kp_pool *pool)
{
    bool *under = KP_NEW(pool, bool, timeline->frames.count);
    for (size_t i = 1; i < timeline->frames.count; i++) {
        const struct kp_frame *frame = &timeline->frames.items[i];
        const char *file =
            frame->position_count ? timeline->positions.items[frame->first_position].file : NULL;
        under[i] = under[frame->caller] || (file && strstr(file, part));
    }
    return under;
}

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    const struct kp_evidence *evidence = &inquiry->evidence;
    /* Without device times, only a verdict shows that the GPU is waiting. */
    if (evidence->untraced ? !kp_host_is_behind(inquiry) : evidence->verdict != KP_HOST_BOUND)
        return;
    uint32_t stack = kp_call_at(inquiry, evidence->window->steps.items[0].end - 1)->python_stack;
    if (find_frames_under(evidence->timeline, "transformers/generation/", &scratch)[stack])
        kp_judge_capture(
            inquiry, &generation,
            find_frames_under(evidence->timeline, "torch/nn/modules/module.py", &scratch));
    else
        kp_judge_capture(inquiry, &wording, NULL);
}

const struct kp_rule kp_launch_bound_rule = {"launch-bound", 0, KP_BLOCKS_CAPTURE, find};
