/* What things cost on the recording machine, in nanoseconds. Replay needs them for calls that the
 * program did not make, and the ledger for what recording added. */
#pragma once

#include "analyzer/model/timeline.h"

/* COST(id, name, default, meaning). The defaults are an H200's, driven by a Xeon. Those from
 * PROBE_CALLBACK on are CUPTI's. */
#define KP_COSTS(COST)                                                                             \
    COST(LAUNCH, "launch", 3700, "a launch call")                                                  \
    COST(SYNC, "sync", 1400, "a synchronise with nothing to wait for")                             \
    COST(ROUND_TRIP, "round_trip", 8800, "an empty kernel and a synchronise")                      \
    COST(KERNEL_GAP, "kernel_gap", 700, "between queued kernels")                                  \
    COST(GRAPH_LAUNCH, "graph_launch", 4700, "a graph launch call")                                \
    COST(GRAPH_GAP, "graph_gap", 0, "between the kernels of a graph")                              \
    COST(UPLOAD, "upload_mib", 20000, "1 MiB from pinned memory")                                  \
    COST(DOWNLOAD, "download_mib", 20000, "1 MiB to pinned memory")                                \
    COST(PROBE_RECORD, "probe_record", 140, "recording adds to any call")                          \
    COST(PROBE_CALLBACK, "probe_callback", 170, "device timing adds to a call that runs nothing")  \
    COST(PROBE_LAUNCH, "probe_launch", 1200, "... to a launch")                                    \
    COST(PROBE_COPY, "probe_copy", 1100, "... to an asynchronous copy or memset")                  \
    COST(PROBE_READ, "probe_read", 2600, "... to a blocking copy")                                 \
    COST(PROBE_SYNC, "probe_sync", 160, "... to a synchronise")                                    \
    COST(PROBE_ROUND_TRIP, "probe_round_trip", 1400, "... to an empty kernel and a synchronise")   \
    COST(PROBE_KERNEL_GAP, "probe_kernel_gap", 230, "... between queued kernels")                  \
    COST(PROBE_GRAPH_NODE, "probe_graph_node", 1300, "... to a graph launch call, per node")       \
    COST(PROBE_GRAPH_GAP, "probe_graph_gap", 330, "... between the kernels of a graph")            \
    COST(RESTING_LAUNCH, "resting_launch", 800, "CUPTI at rest adds to a launch")                  \
    COST(RESTING_COPY, "resting_copy", 650, "... to an asynchronous copy or memset")               \
    COST(RESTING_READ, "resting_read", 820, "... to a blocking copy")                              \
    COST(RESTING_ROUND_TRIP, "resting_round_trip", 720,                                            \
         "... to an empty kernel and a synchronise")                                               \
    COST(WHOLE_GRAPH_LAUNCH, "whole_graph_launch", 40000, "timing a graph whole adds to its call") \
    COST(WHOLE_GRAPH_GAP, "whole_graph_gap", 0, "... to each queued replay of 100 kernels")

enum kp_cost {
#define KP_COST_ID(id, ...) KP_COST_##id,
    KP_COSTS(KP_COST_ID) KP_COST_COUNT
#undef KP_COST_ID
};

/* The rest apply only where CUPTI stays attached between windows, and to older traces. */
#define KP_CALIBRATED_COSTS KP_COST_RESTING_LAUNCH

struct kp_cost_description {
    const char *name, *meaning;
    int64_t fallback;
};

extern const struct kp_cost_description kp_cost_descriptions[KP_COST_COUNT];

enum kp_cost_source {
    KP_FROM_DEFAULT,
    KP_FROM_CALIBRATION,
    KP_FROM_TRACE
};

extern const char *const kp_cost_source_names[3];

/* How the device was timed. All but the first are an API's own events or timestamps. */
enum kp_timing {
    KP_BY_CUPTI,
    KP_BY_STAMPS,         /* NVIDIA's; see stamps.c */
    KP_BY_FREE_EVENTS,    /* they add nothing but what the recorder has timed itself */
    KP_BY_UNKNOWN_EVENTS, /* only windows can show what they add */
};

struct kp_costs {
    int64_t ns[KP_COST_COUNT];
    enum kp_cost_source source[KP_COST_COUNT];
    enum kp_timing timing;
    const char *other_device; /* set if the trace's calibration was made on another GPU */
};

/* Takes each cost from what the trace itself shows, else its calibration, else the default. */
void kp_find_costs(struct kp_costs *costs, const struct kp_timeline *timeline);
