/* The interpreter that the process runs, if any, and what kprobe needs of its language.
 *
 * To add a language:
 *   1. give it a number in enum kp_language;
 *   2. define its struct kp_runtime in a folder of its own, beside python/;
 *   3. add that to the list in runtime.c, and the folder to meson.build.
 */
#pragma once

#include "preload/base/id_cache.h"
#include "preload/stacks/walk.h"
#include "trace/records.h"

enum {
    KP_STACK_DEPTH = 64,
    KP_STACK_EVIDENCE = 6 * KP_STACK_DEPTH + 8 /* room for the interpreter's own frames too */
};

/* Frames that are equal here must have the same name and line. */
struct kp_raw_frame {
    uintptr_t code;
    uint64_t version; /* tells this code from any that had its address before */
    uintptr_t position;
};

struct kp_raw_stack {
    uint32_t depth;
    struct kp_raw_frame frames[KP_STACK_DEPTH]; /* innermost first */
};

struct kp_interpreter {
    const struct kp_runtime *runtime; /* NULL if there is none whose frames can be read */
    int (*is_ending)(void);           /* from when threads' states may be freed under them */
    uintptr_t (*thread_state)(void);  /* the calling thread's, or 0 */
    uint32_t module;                  /* its id in the trace; 0 if it is part of a larger program */
};

struct kp_runtime {
    enum kp_language language;
    /* Fills in the rest of `found` and returns true, if the process runs this language. */
    bool (*detect)(struct kp_interpreter *found);
    /* Adds the frames of the thread that has this state. It takes no lock and allocates nothing. */
    void (*capture)(struct kp_walk *walk, uintptr_t state, struct kp_raw_stack *stack);
    /* Sets the file, function and line. It is called only for a stack that is new. */
    void (*name)(struct kp_walk *walk, const struct kp_raw_frame *frame,
                 struct kp_frame_record *record);
};

extern struct kp_interpreter kp_interpreter;

void kp_find_interpreter(void);

KP_INLINE bool kp_has_interpreter(void)
{
    return kp_interpreter.runtime;
}

/* The calling thread's state, or 0. There must be an interpreter. */
KP_INLINE uintptr_t kp_interpreter_state(void)
{
    return KP_UNLIKELY(kp_interpreter.is_ending()) ? 0 : kp_interpreter.thread_state();
}

struct kp_interpreted_stack {
    uint64_t key;   /* tells apart even two calls on one line */
    uint32_t id;    /* 0 if the thread is running no interpreted code */
    uint32_t count; /* of the evidence; 0 if none would do, as before Python 3.12 */
};

/* `*state` is the calling thread's. Unless `evidence` is NULL, it is filled, from that word on. */
struct kp_interpreted_stack kp_interpreted_stack(const uintptr_t *state, struct kp_id_cache *cache,
                                                 struct kp_evidence evidence[KP_STACK_EVIDENCE]);
