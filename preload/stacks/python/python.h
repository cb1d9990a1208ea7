/* CPython's frames, read without the GIL.
 *
 * Only the thread itself changes its frames, and they keep their code objects alive, so it can read
 * them directly while it is inside a driver call. No reference is counted and nothing is allocated
 * from the interpreter.
 */
#pragma once

#include "preload/stacks/python/layout.h"
#include "preload/stacks/runtime.h"

struct kp_python {
    struct kp_python_layout layout;
    uintptr_t code_type;
    int (*line_of)(uintptr_t code, int byte_offset); /* only reads, so it needs no GIL */
};

extern struct kp_python kp_python;

void kp_python_capture(struct kp_walk *walk, uintptr_t state, struct kp_raw_stack *stack);
void kp_python_name(struct kp_walk *walk, const struct kp_raw_frame *frame,
                    struct kp_frame_record *record);
