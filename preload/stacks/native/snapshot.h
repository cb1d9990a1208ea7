/* From a snapshot of a thread to its stack in the trace. For the sampler's thread alone. */
#pragma once

#include "preload/stacks/native/trail.h"
#include "preload/stacks/native/unwind.h"

/* A stack, with where its return addresses lay. */
struct kp_chain {
    uint32_t id;    /* 0 if none of it lies in a module */
    uint32_t count; /* 0 if there are too many */
    bool whole;
    uintptr_t sp;
    struct kp_chain_link {
        uintptr_t slot, pc; /* the innermost has no slot */
        struct kp_native_frame frame;
    } links[2 * KP_TRAIL_END];
};

void kp_unwind_snapshot(struct kp_memory_reader *reader, const struct kp_snapshot *snapshot,
                        struct kp_chain *chain);

/* The id of the stack that begins at link `first`. */
uint32_t kp_chain_id(const struct kp_chain *chain, uint32_t first);
