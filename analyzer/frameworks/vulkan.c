/* A program that calls Vulkan itself. It is known by its calls, and not by a path. */
#include "analyzer/frameworks/framework.h"

static const struct kp_tip advice[] = {
    {"sync-in-loop", "Wait once, after the loop, or for an earlier step's fence; order work with "
                     "barriers." KP_WAIT_CAVEAT},
    {"alloc-in-loop",
     "Call vkAllocateMemory once, before the loop, and reuse the memory." KP_REUSE_CAVEAT},
    {"recompile", "Make the pipeline once, and pass what changes as push constants."},
    {"launch-bound", "Record the command buffer once and submit it in each step, or fuse "
                     "shaders." KP_GRAPH_CAVEAT KP_MERGE_CAVEAT},
    {"device-gaps",
     "The host is ahead; the device pauses between dispatches. Drop the barriers that "
     "no hazard needs, or fuse shaders." KP_MERGE_CAVEAT},
    {0},
};

const struct kp_framework kp_vulkan_framework = {
    .api = KP_API_VULKAN,
    .bare = true,
    .advice = advice,
};
