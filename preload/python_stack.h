/* The calling thread's Python stack, read without the GIL.
 *
 * Only the thread itself changes its frames, and they keep their code objects alive, so reading
 * them is safe while it is inside a driver call. No reference is counted and nothing is allocated
 * from the interpreter.
 */
#pragma once

#include "preload/id_cache.h"
#include "preload/python_layout.h"

enum {
    KP_PYTHON_DEPTH = 64,
    KP_PYTHON_FRAMES = 2 * KP_PYTHON_DEPTH /* with the interpreter's own */
};

/* A thread's latest stack, which most calls share with the one before. Zeroed, it matches none. */
struct kp_python_memo {
    uint32_t id, count;
    const char *beyond; /* the last frame's caller */
    struct kp_python_frame {
        const char *address;
        uintptr_t code;
        const uint32_t *version_at;
        uint32_t version, position;
    } frames[KP_PYTHON_FRAMES]; /* innermost first */
};

/* The stack's id, or 0 if the thread is running no Python code. kp_python must be usable. */
uint32_t kp_python_stack(struct kp_python_memo *memo, struct kp_id_cache *cache);
