/* The calling thread's native stack, exact on every call and cheap after the first.
 *
 * Unwinding takes microseconds, so it is done once for each link of a stack: a return address in
 * its slot, which fixes the size of the next frame, and so the next slot. Any stack that is made of
 * known links is then read with one look-up a frame, however many stacks there are.
 */
#pragma once

#include "preload/stacks/evidence.h"
#include "preload/stacks/native/trail.h"

enum {
    /* Every frame is checked on every call. A stack that is deeper still loses its outer end. */
    KP_NATIVE_DEPTH = 1 << 12,
    KP_NATIVE_EVIDENCE = KP_NATIVE_DEPTH + 1,
    KP_NATIVE_LINKS = 1 << 15,
    KP_NATIVE_ID_SLOTS = 1 << 16,
};

struct kp_native_link {
    struct kp_evidence slot;
    uint64_t address;
    uint32_t module;
    uint32_t distance; /* to the next slot, in words; 0 where the stack ends */
};

/* Zeroed memory is an empty cache. Both tables start small, and grow each time they fill. */
struct kp_native_stacks {
    uintptr_t unloads; /* the links hold while kp_unloads is this */
    uint32_t used, mask;
    struct kp_id_cache ids;
    struct kp_native_link links[KP_NATIVE_LINKS];
    struct kp_id_slot id_slots[KP_NATIVE_ID_SLOTS];
};

struct kp_native_stack {
    uint32_t id;
    uint32_t count; /* of the evidence */
};

/* Where the function that uses this keeps its return address. */
#ifdef __x86_64__
#define KP_RETURN_SLOT() ((const uintptr_t *)__builtin_dwarf_cfa() - 1)
#else
#define KP_RETURN_SLOT() ((const uintptr_t *)__builtin_frame_address(0) + 1)
#endif

/* Pointer authentication, on aarch64, keeps a signature in the top bits of a return address. */
static inline uintptr_t kp_unsigned_address(uintptr_t address)
{
#ifdef __aarch64__
    return address << 16 >> 16;
#else
    return address;
#endif
}

/* The stack that begins at this return slot. */
struct kp_native_stack kp_native_stack(struct kp_native_stacks *stacks, const uintptr_t *innermost,
                                       struct kp_evidence evidence[KP_NATIVE_EVIDENCE]);
