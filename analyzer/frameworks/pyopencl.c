#include "analyzer/frameworks/framework.h"

static const struct kp_tip advice[] = {
    {"scalar-read",
     "Reduce in a kernel; call .get() or enqueue_copy every so many steps." KP_LATE_CAVEAT},
    {"sync-in-loop",
     "Call queue.finish() once, after the loop; order work with wait_for=." KP_WAIT_CAVEAT},
    {"alloc-in-loop",
     "Create the buffer once, or give arrays a pyopencl.tools.MemoryPool." KP_REUSE_CAVEAT},
    {"recompile", "Build the Program once, and pass what changes as an argument, not as source."},
    {"round-trip-copy",
     "Call cl.array.to_device() before the loop and .get() after it." KP_RESIDENT_CAVEAT},
    {"pageable-copy",
     "Copy through one ALLOC_HOST_PTR buffer, mapped with cl.enqueue_map_buffer." KP_PINNED_CAVEAT},
    {"launch-bound", "Merge kernels, or use one ElementwiseKernel." KP_MERGE_CAVEAT},
    {"device-gaps",
     "The host is ahead; the device pauses between kernels. Fuse kernels." KP_MERGE_CAVEAT},
    {"small-grid",
     "Give each element a work-item, in work-groups of 128 or 256." KP_PARALLEL_CAVEAT},
    {0},
};

const struct kp_framework kp_pyopencl_framework = {
    .paths = KP_PARTS("-packages/pyopencl/", "<pyopencl "),
    .advice = advice,
};
