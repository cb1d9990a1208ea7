/* A function that ends by jumping to another leaves no frame. DWARF's call sites tell which
 * function a frame called, and where that one jumps. If the stack goes on in another, the jump is
 * put back.
 *
 * Its positions go at the outer end of the next frame's, or at the inner end of a last frame's. */
#pragma once

#include "analyzer/model/timeline.h"

#include <elfutils/libdw.h>

struct kp_jump {
    Dwarf_Addr address; /* inside the instruction */
    const char *target; /* NULL for a jump through a pointer */
    uint32_t first_position, position_count;
};

struct kp_callee {
    const char *name;
    KP_ARRAY(struct kp_jump) jumps;
};

const char *kp_dwarf_function_name(Dwarf_Die *function);

/* The function that the call which returns to this address names, or NULL. */
const char *kp_find_callee(Dwarf_Die *scopes, int count, Dwarf_Addr return_address);

/* Adds the jumps of a function, without their positions. */
void kp_find_jumps(struct kp_callee *callee, Dwarf_Die *scope, struct kp_timeline *timeline,
                   struct kp_pool *pool);

/* `callees` has one or NULL for each frame. All frames have their own positions by now. */
void kp_restore_jumps(struct kp_timeline *timeline, const struct kp_callee *const *callees);
