#include "analyzer/frameworks/framework.h"

#include "analyzer/util/text.h"

/* sync, allocations, index upload, look-up, the accessor kernel, frees; a read also has a download
 * and a second sync. The first access also loads the kernel, which stays a load. */
static void match_field(struct kp_matcher *matcher, ptrdiff_t launch)
{
    enum kp_role role = kp_has_prefix(kp_launched_name(matcher->timeline, kp_peek(matcher, launch)),
                                      "snode_reader_")
                            ? KP_ROLE_READ
                            : KP_ROLE_WRITE;
    if (kp_api_at(matcher, launch) != KP_API_CUDA) {
        kp_mark_statement(matcher, launch, role);
        return;
    }
    ptrdiff_t first = launch, last = launch;
    for (const struct kp_call *call;
         call = kp_peek(matcher, first - 1),
         call->category == KP_LOOKUP || kp_is_async(call, KP_ALLOC) || kp_is_async(call, KP_COPY);)
        first--;
    if (kp_peek(matcher, first - 1)->category == KP_SYNC_STREAM)
        first--;
    for (const struct kp_call *call;
         call = kp_peek(matcher, last + 1),
         kp_is_async(call, KP_FREE) ||
             (role == KP_ROLE_READ && kp_is_small_copy(call, KP_TO_HOST));)
        last++;
    if (role == KP_ROLE_READ && kp_peek(matcher, last + 1)->category == KP_SYNC_STREAM)
        last++;
    kp_mark_access(matcher, first, launch, last, role);
}

/* A staging buffer is allocated, cleared, copied down and up, and freed. The copy between it and
 * the array comes first in a read and last in a write. */
static void match_ndarray(struct kp_matcher *matcher, ptrdiff_t allocation)
{
    uint64_t staging = kp_peek(matcher, allocation)->destination;
    bool down = false, up = false;
    enum kp_role role = KP_ROLE_NONE;
    ptrdiff_t last = allocation + 1;
    for (const struct kp_call *call; (call = kp_peek(matcher, last))->category != KP_FREE; last++) {
        if (kp_is_small_copy(call, KP_TO_HOST) && call->source == staging)
            down = true;
        else if (kp_is_small_copy(call, KP_FROM_HOST) && call->destination == staging)
            up = true;
        else if (kp_is_small_copy(call, 0) &&
                 (call->source == staging || call->destination == staging))
            role = call->source == staging ? KP_ROLE_WRITE : KP_ROLE_READ;
        else if (call->category != KP_MEMSET && !kp_is_sync(call))
            return;
    }
    if (!down || !up || !role || kp_peek(matcher, last)->destination != staging)
        return;
    bool after_sync = role == KP_ROLE_READ && kp_is_sync(kp_peek(matcher, allocation - 1));
    kp_mark_access(matcher, allocation - after_sync, allocation, last, role);
}

static enum kp_role role_of_copy(const struct kp_position *innermost)
{
    return !strstr(innermost->file, "taichi/lang/_ndarray.py") ? KP_ROLE_NONE
           : strcmp(innermost->function, "getter") == 0        ? KP_ROLE_READ
           : strcmp(innermost->function, "setter") == 0        ? KP_ROLE_WRITE
                                                               : KP_ROLE_NONE;
}

static const char sync_once[] =
    "Call ti.sync() once, after the loop: kernels already run in order.";

static const struct kp_tip advice[] = {
    {"scalar-access", "Move the update into a @ti.kernel."},
    {"scalar-read",
     "Reduce in a @ti.kernel, or fetch with to_numpy() every so many steps." KP_LATE_CAVEAT},
    {"scalar-write", "Set it inside a @ti.kernel, with the value as an argument."},
    {"sync-in-loop",
     "Taichi's kernel profiler waits for each kernel: take kernel_profiler=True out of ti.init().",
     KP_PARTS("=stop", "=start_with_handle"), .whole = true, .setting = true},
    {"sync-in-loop",
     "Taichi waits to bring a result or a NumPy array back. Keep the data in a field, and fetch it "
     "every so many steps." KP_LATE_CAVEAT,
     KP_PARTS("=launch_kernel", "=to_numpy", "=from_numpy")},
    {"sync-in-loop", sync_once, KP_PARTS("=sync"), .whole = true},
    {"sync-in-loop", sync_once},
    {"alloc-in-loop", "Create the ti.ndarray or field once, before the loop." KP_REUSE_CAVEAT},
    {"recompile", "Each new ti.template() value or field compiles again: pass a typed argument."},
    {"round-trip-copy", "NumPy arguments and to_numpy() copy both ways: keep the data in a "
                        "ti.ndarray." KP_RESIDENT_CAVEAT},
    {"pageable-copy",
     "Taichi has no pinned arrays: pass a CUDA tensor, or move only the data that has changed."},
    {"launch-bound", "Join the bodies of several kernels in one @ti.kernel, or replay them with "
                     "ti.graph. Repeat time steps in a kernel only with ti.static(range(n)): a "
                     "plain outer loop runs in parallel, and they would race."},
    {"device-gaps",
     "The host is ahead; the GPU pauses between kernels. Merge top-level loops." KP_MERGE_CAVEAT},
    {"small-grid", "Only a kernel's top-level for loops run in parallel: put the largest there, if "
                   "its iterations are independent."},
    {0},
};

const struct kp_framework kp_taichi_framework = {
    .package = "taichi",
    .paths = KP_PARTS("-packages/taichi/"),
    .examples = "/taichi/examples/",
    .core = "_lib/core/taichi_python",
    .pools_each_launch = true,
    .accessors = (const struct kp_accessor[]){{"^snode_reader_", match_field},
                                              {"^snode_writer_", match_field},
                                              {0}},
    .match_allocation = match_ndarray,
    .role_of_copy = role_of_copy,
    .advice = advice,
    .bookkeeping = {.text = "A loop over a sparse field first lists its active cells. If most are "
                            "active, use dense in place of pointer or bitmasked, and skip the "
                            "cells that the loop must not touch.",
                    .seen = KP_PARTS("_listgen_")},
    .no_work = "Taichi may have fallen back to the CPU: it needs arch=ti.cuda, and the unversioned "
               "libcuda.so.",
};
