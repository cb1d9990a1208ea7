/* The calling thread's native stack, exact on every call and cheap after the first.
 *
 * Unwinding takes microseconds, so each stack is unwound once, noting where on the stack each
 * return address lay. A later call from the same stack pointer has the same stack if those slots
 * still hold those addresses: each match fixes the size of the next frame, and so the next slot.
 */
#pragma once

#include "preload/stacks/evidence.h"

enum {
    KP_NATIVE_DEPTH = 32,
    KP_NATIVE_BUCKETS = 1 << 10,
    KP_NATIVE_ARENA_WORDS = 1 << 18,
};

struct kp_native_stack {
    uint32_t next, id, depth;
    struct kp_evidence frames[]; /* their return slots, innermost first */
};

/* Zeroed memory is an empty cache. */
struct kp_native_stacks {
    uint32_t used;
    uint32_t buckets[KP_NATIVE_BUCKETS]; /* offsets into the arena; 0 ends a chain */
    uint64_t arena[KP_NATIVE_ARENA_WORDS];
};

/* Where the function that uses this keeps its return address. */
#ifdef __x86_64__
#define KP_RETURN_SLOT() ((const uintptr_t *)__builtin_dwarf_cfa() - 1)
#else
#define KP_RETURN_SLOT() ((const uintptr_t *)__builtin_frame_address(0) + 1)
#endif

/* The stack that begins at this return slot. It is valid until the next call. */
const struct kp_native_stack *kp_native_stack(struct kp_native_stacks *stacks,
                                              const uintptr_t *innermost);
