/* device-gaps: the host is ahead, yet the gaps between kernels add up. Replays with CUDA graphs. */
#include "analyzer/explain/rules/capture.h"

static const struct kp_wording wording = {
    "makes", "queued launch",
    "The host is ahead; the GPU pauses between kernels. Replay a graph, or fuse "
    "kernels." KP_GRAPH_CAVEAT KP_MERGE_CAVEAT,
    .topic = "device-gaps"};

static void find(struct kp_inquiry *inquiry)
{
    if (inquiry->ledger->queued_latency && !kp_host_is_behind(inquiry))
        kp_judge_capture(inquiry, &wording, NULL);
}

const struct kp_rule kp_device_gaps_rule = {"device-gaps", KP_ALWAYS_TOLD, 0, find};
