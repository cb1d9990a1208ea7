#include "preload/stacks/runtime.h"

#include "preload/base/clock.h"
#include "preload/output/journal.h"

#include <errno.h>

extern const struct kp_runtime kp_python_runtime;

static const struct kp_runtime *const runtimes[] = {&kp_python_runtime};

KP_HOT_DATA struct kp_interpreter kp_interpreter;

void kp_find_interpreter(void)
{
    for (size_t i = 0; i < sizeof runtimes / sizeof runtimes[0] && !kp_has_interpreter(); i++) {
        struct kp_interpreter found = {.runtime = runtimes[i]};
        if (runtimes[i]->detect(&found))
            kp_interpreter = found;
    }
}

static KP_SLOW uint32_t define_stack_slow(struct kp_walk *walk, const struct kp_raw_stack *stack)
{
    int error = errno;
    uint64_t start = kp_now();
    uint32_t id = 0;
    for (uint32_t i = stack->depth; i--;) {
        struct kp_frame_record record = {.caller = id,
                                         .language = kp_interpreter.runtime->language};
        kp_interpreter.runtime->name(walk, &stack->frames[i], &record);
        id = kp_journal_define(KP_RECORD_FRAME, &record);
    }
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
        key = kp_hash(key + at->code, at->version ^ at->position << 32);
    uint32_t id = stack.depth ? kp_id_cache_get(cache, key) : 0;
    if (KP_UNLIKELY(stack.depth && !id))
        kp_id_cache_put(cache, key, id = define_stack_slow(&walk, &stack));
    bool knowable = walk.next && (id || !stack.depth);
    return (struct kp_interpreted_stack){key, id, knowable ? (uint32_t)(walk.next - evidence) : 0};
}
