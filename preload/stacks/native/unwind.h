/* Unwinds another thread's stack from a copy of it, by the .eh_frame tables of mapped modules.
 *
 * The program runs on meanwhile, and may unload any module. So all memory is read through a call
 * that cannot fault, and no lock of the loader's is taken. Only the stack pointer, the frame
 * pointer and the return address are followed: a frame that needs more ends the stack.
 */
#pragma once

#include "preload/stacks/walk.h"

#ifdef __x86_64__
enum {
    KP_DWARF_FP = 6,
    KP_DWARF_SP = 7,
    KP_DWARF_RETURN = 16
};
#else
enum {
    KP_DWARF_FP = 29,
    KP_DWARF_SP = 31,
    KP_DWARF_RETURN = 30
};
#endif

/* A thread, stopped for a moment. A register that is not known is 0. */
struct kp_snapshot {
    uintptr_t pc, sp, fp, link_register;
    const unsigned char *stack; /* a copy, from `sp` up */
    size_t size;
};

enum kp_saved {
    KP_UNCHANGED, /* still in its register */
    KP_IN_FRAME,
    KP_UNDEFINED, /* of a return address: this is the outermost frame */
    KP_ELSEWHERE,
};

struct kp_saved_register {
    int32_t offset; /* from the frame's base */
    enum kp_saved where;
};

/* How to find the caller from one instruction. The frame's base is the caller's stack pointer. */
struct kp_unwind_rule {
    int32_t base_offset;
    uint32_t base_register; /* 0 if there is no rule that can be followed */
    struct kp_saved_register fp, return_address;
};

/* `index` is where the .eh_frame_hdr of the instruction's module is mapped. */
struct kp_unwind_rule kp_find_unwind_rule(struct kp_walk *walk, uintptr_t index, uintptr_t pc);

/* Moves `frame`, which began as `*snapshot`, to its caller. Returns false if it cannot. */
bool kp_unwind_frame(const struct kp_snapshot *snapshot, const struct kp_unwind_rule *rule,
                     struct kp_snapshot *frame);
