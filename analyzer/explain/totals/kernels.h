/* Statistics per kernel and per graph, over the whole trace. */
#pragma once

#include "analyzer/load/parts.h"
#include "analyzer/model/sites.h"
#include "analyzer/util/spread.h"

struct kp_kernel {
    const char *symbol; /* NULL for a graph, or when the driver gave no name */
    const char *name, *signature;
    uint64_t count;               /* runs, with or without a device time */
    const struct kp_shape *shape; /* the most frequent; NULL for a graph */
    uint32_t shape_count, registers;
    uint32_t site; /* that launches it most */

    struct kp_spread call;     /* time in the launch call */
    struct kp_spread to_start; /* call entry to start, for launches onto an idle stream */
    struct kp_spread queued;   /* call return to start */
    struct kp_spread duration; /* count and total of the timed runs; percentiles estimate all */
    int64_t total_ns;          /* on the device, over all runs */
    bool estimated;            /* the total, from the timed runs */
    bool count_estimated;      /* from the replays of its graphs that were opened up */
    bool communicates;
    uint64_t calls_between_windows;
    int64_t untraced_call_ns; /* the median call less what recording added; set by the analysis */
};

typedef KP_ARRAY(struct kp_kernel) kp_kernels;

/* What the kernels that were not timed are estimated to have taken. */
struct kp_untimed {
    int64_t launched_ns, in_graphs_ns;
    int64_t replays_ns;        /* of the graphs that were not timed even whole */
    uint64_t unknown_launches; /* of kernels that never were */
};

struct kp_tabulator *kp_start_tabulating(const struct kp_timeline *timeline,
                                         const struct kp_sites *sites);
void kp_tabulate_part(struct kp_tabulator *tabulator, const struct kp_part *part);

/* Both come out ordered by device time, then by count. Frees the tabulator. */
struct kp_untimed kp_finish_tabulating(struct kp_tabulator *tabulator, kp_kernels *kernels,
                                       kp_kernels *graphs, struct kp_pool *pool);

/* For each operation, whether its stream had nothing left to do when its call began. */
bool *kp_find_idle_starts(const struct kp_timeline *timeline, struct kp_pool *pool);

/* The median call: without kprobe, where that is known. */
static inline int64_t kp_usual_call(const struct kp_kernel *kernel)
{
    return kernel->untraced_call_ns == KP_UNKNOWN ? kernel->call.median : kernel->untraced_call_ns;
}
