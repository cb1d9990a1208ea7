/* launch-bound: many short kernels, with the GPU waiting for the host. Replays with CUDA graphs. */
#include "analyzer/explain/rules/capture.h"

#include <string.h>

static const struct kp_wording wording = {
    "makes", "short launch",
    "Capture them once with cudaStreamBeginCapture and replay the graph, or fuse "
    "kernels." KP_GRAPH_CAVEAT KP_MERGE_CAVEAT,
    .topic = "launch-bound"};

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

static bool applies(const struct kp_inquiry *inquiry, const struct kp_framework *framework,
                    const bool *body, struct kp_pool *pool)
{
    const struct kp_step *step = &inquiry->window->steps.items[0];
    if (framework->graph.file)
        return find_frames_under(inquiry->timeline, framework->graph.file,
                                 pool)[kp_call_at(inquiry, step->end - 1)->python_stack];
    bool launches = false;
    for (uint32_t index = step->first; index < step->end; index++) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        if (body[call->python_stack] && call->category == KP_GRAPH_LAUNCH)
            return false;
        launches |= body[call->python_stack] && call->category == KP_LAUNCH;
    }
    return launches;
}

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    /* Without device times, only a verdict shows that the GPU is waiting. */
    if (inquiry->untraced ? !kp_host_is_behind(inquiry) : inquiry->verdict != KP_HOST_BOUND)
        return;
    KP_EACH_FRAMEWORK (framework) {
        const bool *body =
            framework->graph.body
                ? find_frames_under(inquiry->timeline, framework->graph.body, &scratch)
                : NULL;
        if (body && applies(inquiry, framework, body, &scratch)) {
            kp_judge_capture(
                inquiry, &(struct kp_wording){wording.verb, wording.noun, framework->graph.advice},
                body);
            return;
        }
    }
    kp_judge_capture(inquiry, &wording, NULL);
}

const struct kp_rule kp_launch_bound_rule = {"launch-bound", 0, KP_BLOCKS_CAPTURE, find};
