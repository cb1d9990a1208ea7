/* CPython's frames, read without the GIL.
 *
 * Only the thread itself changes its frames, and they keep their code objects alive, so it can read
 * them directly while it is inside a driver call. The sampler reads copies, and has to
 * check them. No reference is counted and nothing is allocated
 * from the interpreter.
 */
#pragma once

#include "preload/stacks/python/layout.h"
#include "preload/stacks/runtime.h"

struct kp_python {
    struct kp_python_layout layout;
    uintptr_t code_type, runtime;
    uintptr_t (*main_interpreter)(void); /* reads one word of _PyRuntime */
};

extern struct kp_python kp_python;

struct kp_python_text {
    uintptr_t data;
    size_t length, width; /* in characters; bytes per character */
};

KP_INLINE struct kp_python_text kp_python_text(struct kp_walk *walk, uintptr_t string)
{
    enum {
        LONGEST = 4096
    };
    const struct kp_python_layout *layout = &kp_python.layout;
    uintptr_t length_field = string + layout->object_length;
    uint32_t state = KP_READ(uint32_t, walk, length_field + KP_PYTHON_LENGTH_TO_CONTENT) >>
                     layout->string_kind_bit;
    bool compact = state >> 3 & 1, ascii = state >> 4 & 1;
    uintptr_t data = compact ? string + (ascii ? layout->ascii_size : layout->compact_size)
                             : KP_READ(uintptr_t, walk, string + layout->compact_size);
    size_t length = KP_READ(size_t, walk, length_field), width = state & 7;
    return (struct kp_python_text){data, data && length <= LONGEST && width <= 4 ? length : 0,
                                   width};
}

/* What tells a code object from any that had its address before. */
uint64_t kp_python_version(struct kp_walk *walk, uintptr_t code);

/* The operations of struct kp_runtime. */
void kp_python_capture(struct kp_walk *walk, uintptr_t state, struct kp_raw_stack *stack);
struct kp_frame_name kp_python_name(struct kp_walk *walk, const struct kp_raw_frame *frame);
size_t kp_python_find_constructs(const char *text, size_t size,
                                 struct kp_construct_record *constructs, size_t most);
void kp_python_prepare_sampling(void);
size_t kp_python_list_threads(struct kp_walk *walk, struct kp_interpreter_thread *threads,
                              size_t most);
enum kp_thread_state kp_python_activity(struct kp_walk *walk,
                                        const struct kp_interpreter_thread *thread,
                                        uintptr_t *holder);

/* See `note_text` and `tell_texts` of struct kp_runtime. */
bool kp_python_note_cell(const char *name, uint32_t file, uint32_t line);
void kp_python_tell_cells(void);
