/* The workloads and contestants that this installation has, and the user's own twins. */
#pragma once

#include "analyzer/util/memory.h"

#include <stdbool.h>

/* As kernels/harness/harness.h describes it. Lists are joined by commas. */
struct kp_workload_entry {
    const char *name, *summary;
    int dimensions;
    const char *reference, *baselines, *size, *type, *block, *sizes, *steps;
};

struct kp_contestant_entry {
    const char *workload, *name;
    const char *file; /* of a twin; NULL for one built into kprobe-kernels */
};

struct kp_catalog {
    const char *directory, *program;
    KP_ARRAY(struct kp_workload_entry) workloads;
    KP_ARRAY(struct kp_contestant_entry) contestants;
};

/* Returns false after saying what is wrong. */
bool kp_read_catalog(struct kp_catalog *catalog, struct kp_pool *pool);

/* Both return NULL after saying what there is instead. */
const struct kp_workload_entry *kp_find_workload(const struct kp_catalog *catalog,
                                                 const char *name);
const struct kp_contestant_entry *kp_find_contestant(const struct kp_catalog *catalog,
                                                     const char *workload, const char *name);

/* The names of the workload's contestants, joined by `separator`. */
const char *kp_list_contestants(struct kp_pool *pool, const struct kp_catalog *catalog,
                                const char *workload, const char *separator, bool all);
