/* A program that calls OpenCL itself. It is known by its calls, and not by a path. */
#include "analyzer/frameworks/framework.h"

static const struct kp_tip advice[] = {
    {"sync-in-loop",
     "Call clFinish once, after the loop; order work by queue or by wait lists." KP_WAIT_CAVEAT},
    {"alloc-in-loop",
     "Call clCreateBuffer once, before the loop, and reuse the buffer." KP_REUSE_CAVEAT},
    {"recompile", "Call clBuildProgram once, and pass what changes as a kernel argument."},
    {"pageable-copy",
     "Copy through a CL_MEM_ALLOC_HOST_PTR buffer that you map once." KP_PINNED_CAVEAT},
    {"redundant-call",
     "Call clCreateKernel once, before the loop, and keep the kernel, one for each thread."},
    {"launch-bound", "Record them once in a cl_khr_command_buffer, or fuse kernels." KP_GRAPH_CAVEAT
                         KP_MERGE_CAVEAT},
    {"device-gaps",
     "The host is ahead; the device pauses between kernels. Fuse kernels." KP_MERGE_CAVEAT},
    {"small-grid",
     "Give each element a work-item, in work-groups of 128 or 256." KP_PARALLEL_CAVEAT},
    {0},
};

const struct kp_framework kp_opencl_framework = {
    .api = KP_API_OPENCL,
    .bare = true,
    .advice = advice,
};
