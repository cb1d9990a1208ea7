/* Walks the critical path back through the window, and charges each nanosecond to one account.
 *
 * The path is that of the run without the probe, since recording can slow a host that was ahead of
 * the GPU until it is behind. What the recorded window took beyond that is `probe`.
 */
#pragma once

#include "analyzer/explain/graph/replay.h"

/* ACCOUNT(id, name, meaning). The host's own accounts come first. */
#define KP_ACCOUNTS(ACCOUNT)                                          \
    ACCOUNT(PROGRAM, "program", "between driver calls")               \
    ACCOUNT(LAUNCH, "launch", "in launch calls")                      \
    ACCOUNT(SCALAR, "scalar", "in scalar reads and writes")           \
    ACCOUNT(SYNC, "sync", "in syncs, less the waiting")               \
    ACCOUNT(ALLOC, "alloc", "allocating and freeing")                 \
    ACCOUNT(COMPILE, "compile", "loading and compiling code")         \
    ACCOUNT(DRIVER, "driver", "in other driver calls")                \
    ACCOUNT(LATENCY, "latency", "work submitted but not yet started") \
    ACCOUNT(COPY, "copy", "bulk copies and memsets")                  \
    ACCOUNT(KERNEL, "kernel", "kernels")                              \
    ACCOUNT(PROBE, "probe", "kprobe's own cost")                      \
    ACCOUNT(UNATTRIBUTED, "unattributed", "blocked, on work that was not timed")

enum kp_account {
#define KP_ACCOUNT_ID(id, ...) KP_ACCOUNT_##id,
    KP_ACCOUNTS(KP_ACCOUNT_ID) KP_ACCOUNT_COUNT
#undef KP_ACCOUNT_ID
};

struct kp_account_description {
    const char *name, *meaning;
};

extern const struct kp_account_description kp_account_descriptions[KP_ACCOUNT_COUNT];

/* Where the critical path runs through a call or an operation. */
struct kp_critical {
    bool itself; /* some of its own time, charged to `account` */
    bool before; /* the host's time before a call, or an operation's wait to start */
    bool held;   /* that wait is for what the trace does not show */
    uint8_t account;
};

/* The path's time in like calls, in their operations, or in like gaps before them. */
struct kp_charge {
    uint32_t call, after; /* the first that was met; for a gap, with the call before it */
    enum kp_account account;
    const char *name; /* the function or kernel; NULL for a gap */
    int64_t ns;
    double slept; /* the share of these gaps that passed, uncharged, until the device finished */
};

struct kp_ledger {
    int64_t ns[KP_ACCOUNT_COUNT];
    int64_t queued_latency; /* the part of `latency` between operations that were already queued */
    int64_t communication;  /* the part of `kernel` in collectives */
    int64_t startup;        /* host time that a second pass over the same code would not spend */
    int64_t overlappable;   /* host time behind which untimed work may have been running */
    KP_ARRAY(struct kp_charge) charges; /* before any account gave way to `probe` */
    int64_t *kernel_by_shape;
    int64_t *program_by_site; /* of the call that follows */
    int64_t *untraced_steps;  /* by window step; they add up to the window less `probe` */
    struct kp_critical *critical_calls, *critical_operations; /* by index */
};

void kp_write_ledger(struct kp_ledger *ledger, const struct kp_schedule *untraced,
                     const struct kp_window *window, const struct kp_sites *sites,
                     const uint8_t *roles, const struct kp_costs *costs, struct kp_pool *pool);

/* The host's side of the verdict: its own accounts, and latency on an idle stream. */
int64_t kp_host_side(const struct kp_ledger *ledger);
