#include "analyzer/frameworks/framework.h"

#include <string.h>

static const struct kp_tip advice[] = {
    {"scalar-read",
     "A deep_copy to the host fences the device. Keep the value in a device View, or "
     "copy it only every so many steps." KP_LATE_CAVEAT},
    {"scalar-write", "Set it inside a kernel that captures the value."},
    {"sync-in-loop",
     "A reduction into a host scalar waits for the device. Reduce into a device View, and copy "
     "that every so many steps." KP_LATE_CAVEAT,
     KP_PARTS("Kokkos_Parallel_Reduce.hpp")},
    {"sync-in-loop",
     "Call Kokkos::fence() once, after the loop: kernels on one execution space already "
     "run in order." KP_WAIT_CAVEAT},
    {"alloc-in-loop",
     "Make the View once, before the loop. Each new one is also filled with zeros, "
     "and fenced. Fill it yourself if a step needs zeros, and copy out what must outlast the "
     "step."},
    {"round-trip-copy",
     "Keep the data in its View, and deep_copy to the mirror after the loop." KP_RESIDENT_CAVEAT},
    {"pageable-copy", "Give the mirror Kokkos::SharedHostPinnedSpace." KP_PINNED_CAVEAT},
    {"launch-bound", "Join kernels in one parallel_for, or replay them as a "
                     "Kokkos::Experimental::Graph." KP_GRAPH_CAVEAT KP_MERGE_CAVEAT},
    {0},
};

/* Every kernel is one launcher's instance: PATTERN<FUNCTOR, POLICY, SPACE> tells them apart. The
 * functor is enough, without the parameters of a lambda or of its function. */
static const char *rename_kernel(const char *name, struct kp_pool *pool)
{
    static const char reducer[] = "CombinedFunctorReducer<";
    const char *pattern = kp_has_prefix(name, "cuda_parallel_launch_") ? strchr(name, '<') : NULL;
    const char *at = pattern ? strchr(++pattern, '<') : NULL;
    if (!at)
        return NULL;
    char *renamed = KP_NEW(pool, char, strlen(name) + 1);
    char *out = mempcpy(renamed, pattern, (size_t)(++at - pattern));
    at += kp_has_prefix(at, reducer) ? strlen(reducer) : 0;
    for (int angles = 0, parentheses = 0; *at && (angles || parentheses || !strchr(",>", *at));
         at++) {
        parentheses += *at == '(';
        if (!parentheses && !strchr("{}", *at))
            *out++ = *at;
        angles += parentheses ? 0 : (*at == '<') - (*at == '>');
        parentheses -= *at == ')';
    }
    *out = '>';
    return renamed;
}

const struct kp_framework kp_kokkos_framework = {
    .package = "kokkos",
    .paths = KP_PARTS("/libkokkos", "/libtrilinos_kokkos"),
    .sources = KP_PARTS("/Kokkos_", "/desul/", "/__p0009_bits/", "/__p2642_bits/", "/mdspan/"),
    .allocator = KP_PARTS("SharedAllocationRecord", "ViewValueFunctor"),
    .rename_kernel = rename_kernel,
    .waits_around_copies = true,
    .advice = advice,
};
