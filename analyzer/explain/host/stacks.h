/* Whole stacks: one list of frames for any language, with whose code each frame is.
 *
 * Frames form a tree, and a stack is named by the index of its innermost frame. Frame 0 is a blank
 * that stands for the empty stack. A caller's index is lower than those of the frames it calls.
 */
#pragma once

#include "analyzer/frameworks/ownership.h"

/* Whatever is not known is NULL or 0. A native frame that has no symbol has only its module. A cut
 * in a deep stack has the function "..." and nothing else. */
struct kp_stack_frame {
    struct kp_position position;
    const char *module;  /* of a native frame */
    const char *package; /* interned; NULL for the user's own code */
    uint32_t caller, depth;
    uint32_t statement; /* the innermost frame, from here outward, in no framework or runtime */
    enum kp_owner owner;
    bool standard;  /* of the language's own library, which works on its caller's behalf */
    bool compiling; /* it is a framework's compiler, or beneath one */
};

/* The stacks that the trace gives for one moment of one thread, as the timeline's frames. */
struct kp_raw_stacks {
    uint32_t waiter; /* the Python stack of the thread that this one works for */
    uint32_t python, native;
};

/* What follows from the path of a source file or a module. */
struct kp_code {
    enum kp_owner owner;
    const struct kp_framework *framework;
    const char *package;
    bool standard, interpreter;
};

struct kp_stacks {
    KP_ARRAY(struct kp_stack_frame) frames;

    struct kp_timeline *timeline;
    struct kp_ownership ownership;
    KP_ARRAY(struct kp_code) codes;
    struct kp_map code_numbers, frame_numbers, by_raw, short_name_numbers;
    KP_ARRAY(const char *) short_names;
};

enum {
    /* Deeper than any recorder goes; it bounds the work that a crafted trace can cause. */
    KP_MOST_FRAMES = 1024
};

void kp_stacks_init(struct kp_stacks *stacks, struct kp_timeline *timeline);
void kp_stacks_deinit(struct kp_stacks *stacks);

static inline uint64_t kp_raw_key(struct kp_raw_stacks raw)
{
    uint64_t own = (uint64_t)raw.python << 32 | raw.native;
    return raw.waiter ? kp_mix(own, raw.waiter) : own;
}

/* Paths and symbols must be interned. */
struct kp_code kp_python_code(struct kp_stacks *stacks, const char *file);
struct kp_code kp_module_code(struct kp_stacks *stacks, const char *path);
const char *kp_function_name(struct kp_stacks *stacks, const char *symbol);

uint32_t kp_whole_stack(struct kp_stacks *stacks, struct kp_raw_stacks raw);

/* The stack that has this frame beneath `caller`. Its place in the tree is filled in. */
uint32_t kp_extend_stack(struct kp_stacks *stacks, uint32_t caller, struct kp_stack_frame frame);

/* The longest stack that both begin with. */
uint32_t kp_common_stack(const struct kp_stacks *stacks, uint32_t one, uint32_t other);

/* The stack's frame at the site's line; 0 if it has none. */
uint32_t kp_frame_at_site(const struct kp_stacks *stacks, uint32_t stack,
                          const struct kp_site *site);

typedef KP_ARRAY(const struct kp_stack_frame *) kp_frame_list;

/* The stack's frames beneath the frame `above`, outermost first; all of them if that is 0. */
kp_frame_list kp_frames_beneath(const struct kp_stacks *stacks, uint32_t stack, uint32_t above,
                                struct kp_pool *pool);

/* Its function, or else the name of its module or file. */
const char *kp_frame_name(const struct kp_stack_frame *frame);

/* The innermost frame beneath `line` that has a function; else the innermost of all. Inside a
 * vendor's library or the language's native one, it is the function by which that was entered. */
uint32_t kp_telling_frame(const struct kp_stacks *stacks, uint32_t stack, uint32_t line);
