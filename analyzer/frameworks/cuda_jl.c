#include "analyzer/frameworks/framework.h"

static const struct kp_tip advice[] = {
    {"scalar-read", "Replace the @allowscalar read with a broadcast or a reduction."},
    {"scalar-write", "Replace the @allowscalar write with fill! on a view."},
    {"sync-in-loop", "Put CUDA.@sync around the loop, not inside it." KP_WAIT_CAVEAT},
    {"alloc-in-loop", "Allocate the CuArray once and update it in place." KP_REUSE_CAVEAT},
    {"recompile", "Keep argument types stable, and changing values out of Val()."},
    {"round-trip-copy", "Keep it a CuArray; call Array() after the loop." KP_RESIDENT_CAVEAT},
    {"pageable-copy", "Pin the host array once with CUDA.pin." KP_PINNED_CAVEAT},
    {"launch-bound", "Fuse the broadcasts, or wrap the step in CUDA.@captured."},
    {"small-grid", "Size the launch with launch_configuration." KP_PARALLEL_CAVEAT},
    {"cold-measurement", "Run it once before timing, or use BenchmarkTools." KP_RERUN_CAVEAT},
    {0},
};

const struct kp_framework kp_cuda_jl_framework = {
    .package = "CUDA.jl",
    .paths = KP_PARTS("/libjulia", "/lib/julia/", "/compiled/v1.", "/packages/CUDA/",
                      "/packages/GPUArrays"),
    .waits_around_copies = true,
    .advice = advice,
};
