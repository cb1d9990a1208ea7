/* The calling thread's Python stack, read without the GIL.
 *
 * Only the thread itself changes its frames, and they keep their code objects alive, so reading
 * them is safe while it is inside a driver call. No reference is counted and nothing is allocated
 * from the interpreter.
 */
#pragma once

#include "preload/base/id_cache.h"
#include "preload/stacks/evidence.h"
#include "preload/stacks/python/layout.h"

enum {
    KP_PYTHON_DEPTH = 64,
    KP_PYTHON_EVIDENCE = 6 * KP_PYTHON_DEPTH + 8 /* room for the interpreter's own frames too */
};

/* The calling thread's state, or 0. kp_python must be usable. */
KP_INLINE uintptr_t kp_python_state(void)
{
    /* Finalising frees the states of daemon threads, wherever they are. */
    return KP_UNLIKELY(kp_python.is_finalizing()) ? 0 : (uintptr_t)kp_python.thread_state();
}

struct kp_python_stack {
    uint64_t key;   /* tells apart even two calls on one line */
    uint32_t id;    /* 0 if the thread is running no Python code */
    uint32_t count; /* of the evidence; 0 if none would do, as before Python 3.12 */
};

/* `*state` is the thread's. Unless `evidence` is NULL, it is filled, beginning with that word. */
struct kp_python_stack kp_python_stack(const uintptr_t *state, struct kp_id_cache *cache,
                                       struct kp_evidence evidence[KP_PYTHON_EVIDENCE]);
