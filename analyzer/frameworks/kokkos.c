#include "analyzer/frameworks/framework.h"

static const struct kp_tip advice[] = {
    {"scalar-read",
     "A deep_copy to the host fences the device. Keep the value in a device View, or "
     "copy it only every so many steps." KP_LATE_CAVEAT},
    {"scalar-write", "Set it inside a kernel that captures the value."},
    {"sync-in-loop",
     "A reduction into a host scalar waits for the device. Reduce into a device View, and copy "
     "that "
     "every so many steps." KP_LATE_CAVEAT,
     KP_PARTS("Kokkos_Parallel_Reduce.hpp")},
    {"sync-in-loop",
     "Call Kokkos::fence() once, after the loop: kernels on one execution space already "
     "run in order." KP_WAIT_CAVEAT},
    {"round-trip-copy",
     "Keep the data in its View, and deep_copy to the mirror after the loop." KP_RESIDENT_CAVEAT},
    {"pageable-copy", "Give the mirror Kokkos::SharedHostPinnedSpace." KP_PINNED_CAVEAT},
    {"launch-bound", "Join kernels in one parallel_for, or replay them as a "
                     "Kokkos::Experimental::Graph." KP_GRAPH_CAVEAT KP_MERGE_CAVEAT},
    {0},
};

const struct kp_framework kp_kokkos_framework = {
    .package = "kokkos",
    .paths = KP_PARTS("/libkokkos", "/libtrilinos_kokkos"),
    .sources = KP_PARTS("/Kokkos_", "/desul/", "/__p0009_bits/", "/__p2642_bits/", "/mdspan/"),
    .waits_around_copies = true,
    .advice = advice,
};
