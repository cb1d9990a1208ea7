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

#include <pthread.h>

enum {
    KP_STACK_DEPTH = 128,
    KP_OUTER_FRAMES = 32, /* of a deeper stack. The rest are its innermost, and one for the cut */
    KP_STACK_CUT = KP_STACK_DEPTH - KP_OUTER_FRAMES - 1,
    KP_LONGEST_WALK = 4096,                /* in frames. A stack that goes on has no outer ones */
    KP_STACK_EVIDENCE = 8 * KP_STACK_DEPTH /* room for the interpreter's own frames too */
};

enum {
    KP_CODE_CHANGED = 1, /* or the link to its caller */
    KP_POSITION_CHANGED = 2,
};

/* Frames that are equal here must have the same name and line. */
struct kp_raw_frame {
    uintptr_t code;   /* 0 stands for the frames that were cut */
    uint64_t version; /* tells this code from any that had its address before */
    uint32_t position;
    uint32_t changes; /* while another thread's frame was copied; no part of what it is */
};

KP_INLINE uint64_t kp_hash_frame(uint64_t hash, const struct kp_raw_frame *frame)
{
    return kp_hash(hash + frame->code, frame->version ^ (uint64_t)frame->position << 32);
}

struct kp_raw_stack {
    uint32_t depth;
    struct kp_raw_frame frames[KP_STACK_DEPTH]; /* innermost first */
};

/* Returns the place for the next frame outward. After the last, call kp_stack_finish. */
KP_INLINE struct kp_raw_frame *kp_stack_push(struct kp_raw_stack *stack)
{
    uint32_t at = stack->depth++;
    if (KP_UNLIKELY(at >= KP_STACK_DEPTH))
        at = KP_STACK_CUT + 1 + (at - KP_STACK_CUT - 1) % KP_OUTER_FRAMES;
    return &stack->frames[at];
}

/* `goes_on` if the walk gave up before the outermost frame. */
void kp_stack_finish(struct kp_raw_stack *stack, bool goes_on);

struct kp_frame_name {
    char *file, *function; /* from malloc; both NULL for a frame that is not worth showing */
    uint32_t line;
    uint32_t offset; /* in its function's code; one place in the source has one */
};

struct kp_interpreter_thread {
    uintptr_t state;
    pthread_t handle;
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
    /* Called only for a frame that is new. */
    struct kp_frame_name (*name)(struct kp_walk *walk, const struct kp_raw_frame *frame);
    /* Fills in all but the `file` of a source's constructs, and returns their number: 0 if it
     * cannot follow the text, or there are too many. It allocates nothing. */
    size_t (*find_constructs)(const char *text, size_t size, struct kp_construct_record *constructs,
                              size_t most);

    /* Says whether code of this name has no file, but a text that the interpreter keeps. If so, the
     * trace gets the line soon. The second sees to that now, and may take the interpreter's lock.
     */
    bool (*note_text)(const char *name, uint32_t file, uint32_t line);
    void (*tell_texts)(void);

    /* For a thread of ours: from its return, no other runs interpreted code, where one lock can see
     * to that. It may never return. */
    void (*lock_for_good)(void);

    /* The rest is for the sampler. The first runs once, on a thread of the program's. */
    void (*prepare_sampling)(void);
    /* Of two states with one handle, the later in the list counts. */
    size_t (*list_threads)(struct kp_walk *walk, struct kp_interpreter_thread *threads,
                           size_t most);
    /* KP_THREAD_RUNNING stands for nothing of note, and KP_THREAD_TORN for a state that is no
     * longer this thread's. With KP_THREAD_AWAITS_GIL, `holder` is that thread's state, or 0. */
    enum kp_thread_state (*activity)(struct kp_walk *walk,
                                     const struct kp_interpreter_thread *thread, uintptr_t *holder);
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

/* The stack's id in the trace, or 0, as when the walk fails. */
uint32_t kp_define_stack(struct kp_walk *walk, const struct kp_raw_stack *stack);

struct kp_interpreted_stack {
    uint64_t key;   /* tells apart even two calls on one line */
    uint32_t id;    /* 0 if the thread is running no interpreted code */
    uint32_t count; /* of the evidence; 0 if none would do, as before Python 3.12 */
};

/* `*state` is the calling thread's. Unless `evidence` is NULL, it is filled, from that word on. */
struct kp_interpreted_stack kp_interpreted_stack(const uintptr_t *state, struct kp_id_cache *cache,
                                                 struct kp_evidence evidence[KP_STACK_EVIDENCE]);
