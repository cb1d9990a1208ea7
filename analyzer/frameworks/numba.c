#include "analyzer/frameworks/framework.h"

/* The value is uploaded to a new buffer and assigned by a kernel. On first use that kernel is
 * compiled and loaded in between. */
static void match_assignment(struct kp_matcher *matcher, ptrdiff_t launch)
{
    ptrdiff_t upload = launch - 1;
    for (; upload >= 0 && launch - upload < KP_LONGEST_PATTERN; upload--) {
        uint8_t category = matcher->timeline->calls.items[matcher->order[upload]].category;
        if (category == KP_COPY || category == KP_LAUNCH)
            break;
    }
    if (!kp_is_small_copy(kp_peek(matcher, upload), KP_FROM_HOST))
        return;
    ptrdiff_t first = upload - (kp_peek(matcher, upload - 1)->category == KP_ALLOC);
    kp_mark_access(matcher, first, upload, upload, KP_ROLE_WRITE);
    for (ptrdiff_t at = launch, last = kp_through_wait(matcher, launch); at <= last; at++)
        matcher->roles[matcher->order[at]] = KP_ROLE_WRITE_PART;
}

static const struct kp_tip advice[] = {
    {"scalar-read",
     "Reduce in a kernel, or call copy_to_host() every so many steps." KP_LATE_CAVEAT},
    {"scalar-write", "Set it inside a kernel, with the value as an argument."},
    {"sync-in-loop",
     "Call cuda.synchronize() once, after the loop: kernels already run in order." KP_WAIT_CAVEAT},
    {"alloc-in-loop", "Create the cuda.device_array once, before the loop." KP_REUSE_CAVEAT},
    {"recompile",
     "Define the @cuda.jit function once, and pass what changes as arguments of the same types."},
    {"round-trip-copy", "Host arrays are copied both ways on each launch: pass cuda.to_device(a), "
                        "and call copy_to_host() after the loop." KP_RESIDENT_CAVEAT},
    {"pageable-copy", "Copy through one cuda.pinned_array()." KP_PINNED_CAVEAT},
    {"slow-dispatch",
     "Wrap each array of another library once, with cuda.as_cuda_array(a), and pass that. Launches "
     "then no longer wait for that library's stream: use one stream for both."},
    {"launch-bound",
     "Launch them once into cuda.core's Device().create_graph_builder(), given as the stream, and "
     "replay that graph; or merge kernels." KP_GRAPH_CAVEAT KP_MERGE_CAVEAT},
    {"device-gaps",
     "The host is ahead; the GPU pauses between kernels. Merge kernels." KP_MERGE_CAVEAT},
    {"small-grid",
     "Launch kernel[(n + 255) // 256, 256] and index with cuda.grid(1)." KP_PARALLEL_CAVEAT},
    {0},
};

const struct kp_framework kp_numba_framework = {
    .paths = KP_PARTS("-packages/numba"),
    .core = "_dispatcher.cpython",
    .accessors =
        (const struct kp_accessor[]){{"devicearray14_assign_kernel", match_assignment}, {0}},
    .compiler = KP_PARTS("=_compile_for_args"),
    .advice = advice,
    .conversion = {KP_PARTS("numba/cuda/dispatcher.py"),
                   KP_PARTS("=_typeof_dlpack", "=_typeof_cuda_array_interface", "=as_cuda_array"),
                   KP_PARTS("=typeof_pyval", "=_prepare_args"), KP_PARTS("=call")},
};
