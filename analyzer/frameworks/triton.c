#include "analyzer/frameworks/framework.h"

static const struct kp_tip advice[] = {
    {"sync-in-loop",
     "Call torch.cuda.synchronize() once, after the loop; time with do_bench." KP_WAIT_CAVEAT},
    {"recompile", "Each new tl.constexpr value compiles again: make it a plain argument."},
    {"launch-bound",
     "Capture them with torch.cuda.graph and replay it, or fuse the kernels." KP_GRAPH_CAVEAT
         KP_MERGE_CAVEAT},
    {"small-grid", "Launch more programs: use a smaller BLOCK if no program must see a whole row, "
                   "or split the reduction."},
    {"cold-measurement",
     "Time it with triton.testing.do_bench, which warms up first." KP_RERUN_CAVEAT},
    {0},
};

const struct kp_framework kp_triton_framework = {
    .package = "triton",
    .paths = KP_PARTS("-packages/triton/", "/__triton_launcher", "/.triton/", "^triton/"),
    .compiler = KP_PARTS("=compile", "=_do_compile"),
    .advice = advice,
};
