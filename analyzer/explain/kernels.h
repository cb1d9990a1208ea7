/* Statistics per kernel and per graph, over the whole trace. */
#pragma once

#include "analyzer/explain/sites.h"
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
    struct kp_spread duration;
};

typedef KP_ARRAY(struct kp_kernel) kp_kernels;

/* Both come out ordered by device time, then by count. */
void kp_tabulate_kernels(kp_kernels *kernels, kp_kernels *graphs,
                         const struct kp_timeline *timeline, const struct kp_sites *sites,
                         struct kp_pool *pool);

/* For each operation, whether its stream had nothing left to do when its call began. */
bool *kp_find_idle_starts(const struct kp_timeline *timeline, struct kp_pool *pool);
