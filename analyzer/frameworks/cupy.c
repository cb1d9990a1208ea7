#include "analyzer/frameworks/framework.h"

static void match_fill(struct kp_matcher *matcher, ptrdiff_t launch)
{
    if (kp_is_single(matcher->timeline->shapes.items[kp_peek(matcher, launch)->object].block))
        matcher->roles[matcher->order[launch]] = KP_ROLE_FILL;
}

static const struct kp_tip advice[] = {
    {"scalar-read",
     "CuPy's solver reads its residual to know when to stop, so there is no cheap fix.",
     KP_PARTS("cupyx/scipy/sparse/linalg/"), .hopeless = true},
    {"scalar-read",
     "A boolean mask, like nonzero(), reads its count back. Keep the shape: use cp.where(mask, x, "
     "0), if what follows is not changed by zeros.",
     KP_PARTS("_prepare_mask_indexing_single", "_ndarray_argwhere"), .whole = true,
     .rewrites = true},
    {"scalar-read",
     "Keep it a CuPy array; call float(), .item() or .get() every so many steps." KP_LATE_CAVEAT},
    {"scalar-write", "Assign a Python scalar, which CuPy fills in without a copy."},
    {"sync-in-loop",
     "Call synchronize() once, after the loop: kernels already run in order." KP_WAIT_CAVEAT},
    {"alloc-in-loop", "Leave the memory pool on, and keep free_all_blocks() out of the loop."},
    {"recompile", "Build the kernel once, and pass what changes as an argument, not as source."},
    {"round-trip-copy",
     "Call cp.asarray() before the loop and .get() after it." KP_RESIDENT_CAVEAT},
    {"pageable-copy",
     "Copy through one cupyx.empty_pinned() array, with .set(a) and .get(out=a)." KP_PINNED_CAVEAT},
    {"redundant-call",
     "Read device attributes once, before the loop, and memory figures only if you act on them."},
    {"launch-bound", "Capture them with Stream.begin_capture() and replay the graph, or use "
                     "cp.fuse." KP_GRAPH_CAVEAT},
    {"device-gaps",
     "The host is ahead; the GPU pauses between kernels. Use cp.fuse or a graph." KP_GRAPH_CAVEAT},
    {"small-grid", "Give each element a thread, in blocks of 128 or 256, or batch small "
                   "arrays." KP_PARALLEL_CAVEAT},
    {"cold-measurement",
     "Time it with cupyx.profiler.benchmark, which warms up first." KP_RERUN_CAVEAT},
    {0},
};

const struct kp_framework kp_cupy_framework = {
    .paths = KP_PARTS("-packages/cupy"),
    .core = "_core/core.cpython",
    .launches_for_operators = true,
    .stages_uploads = true,
    .compiler = KP_PARTS("cupy/cuda/compiler.py"),
    .accessors = (const struct kp_accessor[]){{"^cupy_fill", match_fill}, {0}},
    .advice = advice,
    .uncaptured = KP_PARTS("/libcublas", "/libcusolver", "/libcudnn"),
};
