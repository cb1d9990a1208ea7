/* Where a blocked thread went to sleep. It costs that thread nothing, and needs no perf event. */
#pragma once

#include "preload/stacks/native/unwind.h"

enum {
    KP_SYSTEM_CALL_ARGUMENTS = 6
};

struct kp_sleep {
    long call; /* the system call's number; negative for a page fault */
    uint64_t arguments[KP_SYSTEM_CALL_ARGUMENTS];
    uintptr_t sp, pc;
};

/* Returns false if the thread runs, or the kernel does not say. */
bool kp_read_sleep(uint32_t thread, struct kp_sleep *sleep);

/* The snapshot is good until the next call, and true only if the thread has not run meanwhile. The
 * kernel does not tell the frame pointer, which is known from the first function that saved it. */
void kp_snapshot_asleep(struct kp_memory_reader *reader, const struct kp_sleep *sleep,
                        struct kp_snapshot *snapshot);
