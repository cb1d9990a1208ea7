/* A program that calls OpenGL itself. It is known by its calls, and not by a path. */
#include "analyzer/frameworks/framework.h"

static const struct kp_tip advice[] = {
    {"sync-in-loop",
     "Call glFinish once, after the loop; order work with glMemoryBarrier." KP_WAIT_CAVEAT},
    {"alloc-in-loop", "Make the buffer once, before the loop, and reuse it." KP_REUSE_CAVEAT},
    {"recompile", "Link the program once, and pass what changes as a uniform."},
    {"scalar-write", "Pass the value as a uniform, or set it in a shader."},
    {"blocking-download", "Copy it to a second buffer, and read that a step later, behind a "
                          "glFenceSync." KP_STALE_CAVEAT},
    {"launch-bound", "Fuse shaders, or give each dispatch more to do." KP_MERGE_CAVEAT},
    {"device-gaps",
     "The host is ahead; the device pauses between dispatches. Fuse shaders." KP_MERGE_CAVEAT},
    {0},
};

const struct kp_framework kp_opengl_framework = {
    .api = KP_API_OPENGL,
    .bare = true,
    .advice = advice,
};
