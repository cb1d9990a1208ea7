#include "preload/stacks/runtime.h"

#include "preload/base/clock.h"
#include "preload/output/journal.h"
#include "preload/stacks/generated.h"
#include "preload/stacks/sources.h"

#include <errno.h>
#include <stdlib.h>

extern const struct kp_runtime kp_python_runtime;
extern struct kp_compiling_runtime kp_julia_runtime;

static const struct kp_runtime *const runtimes[] = {&kp_python_runtime};

KP_HOT_DATA struct kp_interpreter kp_interpreter;
struct kp_compiling_runtime *kp_compiler;
struct kp_unwinder kp_unwinder = {_Unwind_Backtrace, _Unwind_GetIP, _Unwind_GetCFA};

void kp_find_interpreter(void)
{
    for (size_t i = 0; i < sizeof runtimes / sizeof runtimes[0] && !kp_has_interpreter(); i++) {
        struct kp_interpreter found = {.runtime = runtimes[i]};
        if (runtimes[i]->detect(&found))
            kp_interpreter = found;
    }
    struct kp_unwinder unwinder;
    if (!kp_has_interpreter() && kp_julia_runtime.detect(&unwinder)) {
        kp_unwinder = unwinder;
        kp_compiler = &kp_julia_runtime;
    }
}

void kp_stack_finish(struct kp_raw_stack *stack, bool goes_on)
{
    if (KP_LIKELY(stack->depth <= KP_STACK_DEPTH && !goes_on))
        return;
    struct kp_raw_frame ring[KP_OUTER_FRAMES], *outer = &stack->frames[KP_STACK_CUT + 1];
    memcpy(ring, outer, sizeof ring);
    for (uint32_t i = 0; i < KP_OUTER_FRAMES; i++)
        outer[i] = ring[(stack->depth - KP_STACK_DEPTH + i) % KP_OUTER_FRAMES];
    uint32_t cut = stack->depth < KP_STACK_CUT ? stack->depth : KP_STACK_CUT;
    stack->frames[cut] = (struct kp_raw_frame){0};
    stack->depth = goes_on ? cut + 1 : KP_STACK_DEPTH;
}

static uint32_t define_frame(struct kp_walk *walk, const struct kp_raw_frame *frame,
                             uint32_t caller)
{
    struct kp_frame_record record = {.caller = caller,
                                     .language = kp_interpreter.runtime->language};
    struct kp_frame_name name =
        frame->code ? kp_interpreter.runtime->name(walk, frame) : (struct kp_frame_name){0};
    if (!frame->code) {
        record.function = kp_journal_string("...");
    } else if (name.file && name.function && !walk->failed) {
        record.file = kp_journal_string(name.file);
        record.function = kp_journal_string(name.function);
        record.line = name.line;
        record.address = (uint64_t)name.offset + 1;
        kp_note_source_line(name.file, record.file, record.line);
    }
    free(name.file);
    free(name.function);
    return record.function ? kp_journal_define(KP_RECORD_FRAME, &record) : caller;
}

/* A new stack shares its outer frames with known ones, so only the rest are named. */
uint32_t kp_define_stack(struct kp_walk *walk, const struct kp_raw_stack *stack)
{
    uint64_t keys[KP_STACK_DEPTH], key = KP_KEY_INTERPRETED;
    for (uint32_t i = stack->depth; i--;)
        keys[i] = key = kp_hash_frame(key, &stack->frames[i]);
    uint32_t unknown = 0, id = 0;
    while (unknown < stack->depth && !(id = kp_journal_recall(keys[unknown])))
        unknown++;
    while (unknown--) {
        id = define_frame(walk, &stack->frames[unknown], id);
        if (walk->failed)
            return 0;
        kp_journal_remember(keys[unknown], id);
    }
    return id;
}

static KP_SLOW uint32_t define_own_stack_slow(const struct kp_raw_stack *stack)
{
    int error = errno;
    uint64_t start = kp_now();
    uint32_t id = kp_define_stack(&(struct kp_walk){0}, stack);
    kp_record_own_time(start);
    errno = error;
    return id;
}

struct kp_interpreted_stack kp_interpreted_stack(const uintptr_t *state, struct kp_id_cache *cache,
                                                 struct kp_evidence evidence[KP_STACK_EVIDENCE])
{
    struct kp_walk walk = {.next = evidence, .end = evidence ? evidence + KP_STACK_EVIDENCE : NULL};
    struct kp_raw_stack stack;
    stack.depth = 0;
    if (kp_walk_follow(&walk, (uintptr_t)state))
        kp_interpreter.runtime->capture(&walk, *state, &stack);

    uint64_t key = KP_KEY_INTERPRETED;
    for (const struct kp_raw_frame *at = stack.frames; at < stack.frames + stack.depth; at++)
        key = kp_hash_frame(key, at);
    uint32_t id = stack.depth ? kp_id_cache_get(cache, key) : 0;
    if (KP_UNLIKELY(stack.depth && !id))
        kp_id_cache_put(cache, key, id = define_own_stack_slow(&stack));
    bool knowable = walk.next && (id || !stack.depth);
    return (struct kp_interpreted_stack){key, id, knowable ? (uint32_t)(walk.next - evidence) : 0};
}
