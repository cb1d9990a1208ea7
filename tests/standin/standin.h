/* A stand-in for the CUDA driver and CUPTI, for tests on machines with no GPU.
 *
 * It runs no code and moves no data: it works out when each operation would start and end. With
 * the virtual clock preloaded, time passes only by the costs below and by standin_work, so a test
 * can predict every figure in a report. STANDIN_FAULTS holds words that each break one thing.
 */
#pragma once

#include "preload/cuda/calls.h"

/* Nanoseconds. tests/scenarios/standin.py repeats them. */
enum {
    STANDIN_LAUNCH_COST = 4000, /* of a kernel or graph launch call */
    STANDIN_CALL_COST = 1000,   /* of any other call but a query, after what it waits for */
    STANDIN_LOAD_COST = 50000,  /* of compiling a module or loading a kernel lazily */
    STANDIN_LATENCY = 2000,     /* from a call's return to the start of its work, at the least */
    STANDIN_ATTACH_COST = 12000000, /* of attaching CUPTI again */
    STANDIN_DETACH_COST = 3000000,
    STANDIN_DEFAULT_DURATION = 1000,
    STANDIN_BYTES_PER_NANOSECOND = 16, /* copies and memsets, on top of the default duration */
    STANDIN_QUEUE_DEPTH = 1024,        /* operations that can be pending before a call blocks */
};

/* For test programs. */
KP_EXPORT void standin_work(uint64_t nanoseconds);
KP_EXPORT void standin_set_duration(void *kernel, uint64_t nanoseconds);
KP_EXPORT void standin_migrate(bool to_host, uint64_t nanoseconds); /* 1 MiB, from now on */
KP_EXPORT void standin_fail(int result); /* what every later call returns; 0 ends that */

/* Defined only when the virtual clock is preloaded. It never goes back. */
KP_EXPORT void standin_set_clock(uint64_t time);

/* The rest is between the driver and CUPTI. */
KP_EXPORT bool standin_fault(const char *word);

enum standin_memory {
    STANDIN_PAGEABLE,
    STANDIN_PINNED,
    STANDIN_DEVICE,
    STANDIN_MANAGED
};

struct standin_operation {
    enum kp_operation_kind kind;
    uint64_t start, duration, bytes;
    uint32_t correlation, queue;
    bool in_graph;
    const char *name;
    uint32_t sizes[7]; /* grid, block, shared bytes */
    enum standin_memory source, destination;
};

struct standin_call {
    unsigned id;
    const uint64_t *arguments;
    uint32_t correlation;
    int result;
    uint64_t observer_data;
};

struct standin_observer {
    void (*call)(struct standin_call *call, bool returning);
    void (*operation)(const struct standin_operation *operation);
    void (*overhead)(enum kp_overhead_kind kind, uint64_t start, uint64_t end);
    void (*migration)(bool to_host, uint64_t start, uint64_t end);
    void (*context_ending)(void);
};

KP_EXPORT void standin_observe(const struct standin_observer *observer);
KP_EXPORT int standin_submitting(void); /* how many threads are in calls that submit work */
KP_EXPORT bool standin_is_idle(void);   /* no work is queued, and no stream is under capture */
KP_EXPORT void standin_restart_correlations(void);
KP_EXPORT uint64_t standin_now(void);
KP_EXPORT const char *standin_call_name(unsigned id); /* NULL past the last */
KP_EXPORT const char *standin_call_signature(unsigned id);
