#include "preload/stacks/native_stack.h"

#include "preload/base/clock.h"
#include "preload/base/hot.h"
#include "preload/base/id_cache.h"
#include "preload/output/journal.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/runtime.h"

#include <unwind.h>

enum {
    LARGEST_STACK_WORDS =
        (sizeof(struct kp_native_stack) + (KP_NATIVE_DEPTH + 1) * sizeof(struct kp_evidence)) / 8
};

struct unwinding {
    const uintptr_t *innermost;
    struct kp_native_stack *stack;
    const uintptr_t *frame_record; /* of the function that was called from the next frame */
};

#ifdef __x86_64__

static const uintptr_t *slot_into(struct _Unwind_Context *frame, struct unwinding *unwinding)
{
    (void)unwinding;
    return (const uintptr_t *)_Unwind_GetCFA(frame) - 1;
}

static uintptr_t unsigned_address(uintptr_t address)
{
    return address;
}

#else

/* A function saves the link register beside the frame pointer, anywhere in its frame. One that
 * keeps no frame pointer ends the stack. */
static const uintptr_t *slot_into(struct _Unwind_Context *frame, struct unwinding *unwinding)
{
    enum {
        FRAME_POINTER = 29
    };
    const uintptr_t *record = unwinding->frame_record;
    unwinding->frame_record = (const uintptr_t *)_Unwind_GetGR(frame, FRAME_POINTER);
    return record && (uintptr_t)record < _Unwind_GetCFA(frame) - sizeof *record ? record + 1 : NULL;
}

/* Pointer authentication keeps a signature in the top bits. */
static uintptr_t unsigned_address(uintptr_t address)
{
    return address << 16 >> 16;
}

#endif

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context)
{
    struct unwinding *unwinding = context;
    struct kp_native_stack *stack = unwinding->stack;
    const uintptr_t *slot = slot_into(frame, unwinding);
    if (slot <= unwinding->innermost && stack->depth == 1)
        return _URC_NO_REASON;
    /* Signal frames and switched stacks keep their return address elsewhere. */
    uintptr_t address = _Unwind_GetIP(frame);
    if (!address || slot <= stack->frames[stack->depth - 1].word ||
        unsigned_address(*slot) != address)
        return _URC_END_OF_STACK;
    stack->frames[stack->depth++] = kp_evidence_at(slot);
    return stack->depth < KP_NATIVE_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* The interpreter's own stack tells the rest, and every frame kept is checked on every call. */
static void cut_at_interpreter(struct kp_native_stack *stack)
{
    for (uint32_t i = 0; kp_interpreter.module && i < stack->depth; i++)
        if (kp_module_id((const char *)unsigned_address(stack->frames[i].value) - 1,
                         &(uintptr_t){0}) == kp_interpreter.module)
            stack->depth = i + 1;
}

static uint32_t define_frames(const struct kp_native_stack *stack)
{
    uint32_t id = 0;
    for (uint32_t i = stack->depth; i--;) {
        uintptr_t bias, address = unsigned_address(stack->frames[i].value);
        uint32_t module = kp_module_id((const char *)address - 1, &bias);
        if (module)
            id = kp_journal_define(KP_RECORD_FRAME, &(struct kp_frame_record){
                                                        .caller = id,
                                                        .module = module,
                                                        .address = address - bias,
                                                        .language = KP_LANGUAGE_NATIVE,
                                                    });
    }
    return id;
}

static KP_SLOW const struct kp_native_stack *
learn_stack_slow(struct kp_native_stacks *stacks, uint32_t *bucket, const uintptr_t *innermost)
{
    uint64_t start = kp_now();
    if (!stacks->used || stacks->used + LARGEST_STACK_WORDS > KP_NATIVE_ARENA_WORDS) {
        memset(stacks->buckets, 0, sizeof stacks->buckets);
        stacks->used = 1;
    }
    struct kp_native_stack *stack = (struct kp_native_stack *)&stacks->arena[stacks->used];
    stack->frames[0] = kp_evidence_at(innermost);
    stack->depth = 1;
    _Unwind_Backtrace(add_frame, &(struct unwinding){innermost, stack, NULL});

    cut_at_interpreter(stack);
    stack->frames[stack->depth] = kp_evidence_end(stack->frames);
    stack->id = define_frames(stack);
    stack->next = *bucket;
    *bucket = stacks->used;
    stacks->used += (sizeof *stack + (stack->depth + 1) * sizeof *stack->frames) / 8;
    kp_record_own_time(start);
    return stack;
}

const struct kp_native_stack *kp_native_stack(struct kp_native_stacks *stacks,
                                              const uintptr_t *innermost)
{
    uint32_t *bucket =
        &stacks->buckets[kp_hash((uintptr_t)innermost, *innermost) % KP_NATIVE_BUCKETS];
    for (uint32_t *link = bucket; *link;) {
        uint32_t offset = *link;
        struct kp_native_stack *stack = (struct kp_native_stack *)&stacks->arena[offset];
        if (KP_UNLIKELY(!kp_evidence_holds(stack->frames, stack->depth, innermost))) {
            link = &stack->next;
            continue;
        }
        /* To the front, ahead of stacks that only start-up used. */
        if (KP_UNLIKELY(link != bucket)) {
            *link = stack->next;
            stack->next = *bucket;
            *bucket = offset;
        }
        return stack;
    }
    return learn_stack_slow(stacks, bucket, innermost);
}
