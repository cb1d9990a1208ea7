#include "preload/stacks/python/python.h"

enum {
    FINGERPRINT_SIZE = 16,
    RESUMABLE = 0x20 | 0x80 | 0x200, /* the flags of generators and coroutines */
};

static const struct kp_python_layout *const layout = &kp_python.layout;

KP_INLINE uint64_t hash_tail(struct kp_walk *walk, uint64_t hash, uintptr_t data, size_t size)
{
    uint64_t tail[FINGERPRINT_SIZE / sizeof(uint64_t)] = {0};
    if (size >= sizeof tail)
        kp_walk_copy(walk, tail, data + size - sizeof tail, sizeof tail);
    else if (size)
        kp_walk_copy(walk, tail, data, size);
    return kp_hash(kp_hash(hash + size, tail[0]), tail[1]);
}

/* A freed code object's address is soon reused, as by each cell of a notebook. Where it has no
 * version to tell it by, this hashes some of what it says: its name, first line, the end of its
 * file name and both ends of its line table. */
KP_INLINE uint64_t fingerprint(struct kp_walk *walk, uintptr_t code)
{
    struct kp_python_text file =
        kp_python_text(walk, KP_READ(uintptr_t, walk, code + layout->code_file));
    uintptr_t table = KP_READ(uintptr_t, walk, code + layout->code_line_table);
    size_t size = KP_READ(size_t, walk, table + layout->object_length);
    uintptr_t data = table + layout->object_length + KP_PYTHON_LENGTH_TO_CONTENT;

    uint64_t hash = kp_hash(KP_READ(uint32_t, walk, code + layout->code_first_line),
                            KP_READ(uintptr_t, walk, code + layout->code_name));
    hash = hash_tail(walk, hash, file.data, file.length * file.width);
    if (size > FINGERPRINT_SIZE)
        hash = hash_tail(walk, hash, data, FINGERPRINT_SIZE);
    return hash_tail(walk, hash, data, size);
}

KP_INLINE uint64_t version_of(struct kp_walk *walk, uintptr_t code)
{
    size_t at = layout->code_version;
    uint32_t version = at ? (uint32_t)(kp_walk_follow(walk, code + at / 8 * 8) >> at % 8 * 8) : 0;
    if (version)
        return version;
    walk->next = NULL;
    return fingerprint(walk, code);
}

uint64_t kp_python_version(struct kp_walk *walk, uintptr_t code)
{
    return version_of(walk, code);
}

KP_INLINE bool is_code(struct kp_walk *walk, uintptr_t object)
{
    return KP_READ(uintptr_t, walk, object + layout->object_type) == kp_python.code_type;
}

/* With no GIL, each thread but the first runs its own copy of the bytecode. */
KP_INLINE uintptr_t bytecode_of(struct kp_walk *walk, uintptr_t code, uint32_t copy)
{
    if (KP_LIKELY(!copy))
        return code + layout->code_bytecode;
    /* Another thread may replace the array, which has its size before its entries. */
    for (uintptr_t copies = 0, bytecode = 0;;) {
        uintptr_t latest = KP_READ(uintptr_t, walk, code + layout->code_copies);
        if (latest == copies)
            return bytecode;
        copies = latest;
        bytecode = KP_READ(uintptr_t, walk, copies + (1 + (size_t)copy) * sizeof(uintptr_t));
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
    }
}

/* Adds the frames as they are, with the number of the bytecode's copy for a version. Returns
 * whether the outermost was one of the interpreter's own. */
KP_INLINE bool follow_frames(struct kp_walk *walk, uintptr_t frame, struct kp_raw_stack *stack)
{
    bool is_internal = false, lost_all = false;
    uint32_t changes = kp_walk_saw_change(walk) ? KP_POSITION_CHANGED : 0;
    for (int steps = 0; frame && steps < KP_LONGEST_WALK; steps++) {
        /* From 3.14 the reference carries a tag in its low bits, and is cleared on return. */
        uintptr_t code = kp_walk_follow(walk, frame + layout->frame_code) & ~(uintptr_t)3;
        uintptr_t caller = kp_walk_follow(walk, frame + layout->frame_previous);
        is_internal = layout->frame_owner && KP_READ(uint8_t, walk, frame + layout->frame_owner) >=
                                                 KP_PYTHON_FIRST_INTERNAL_OWNER;
        bool has_returned =
            !code || (walk->reader && layout->frame_state && !stack->depth &&
                      KP_READ(uint8_t, walk, frame + layout->frame_state) != layout->executing);
        changes |= kp_walk_saw_change(walk) ? KP_CODE_CHANGED : 0;
        if (!is_internal && !has_returned) {
            struct kp_raw_frame *added = kp_stack_push(stack);
            added->code = code;
            added->version =
                layout->code_copies ? KP_READ(uint32_t, walk, frame + layout->frame_copy) : 0;
            /* Of a pointer, the lower half is enough to find the offset. */
            added->position = (uint32_t)kp_walk_follow(walk, frame + layout->frame_position);
            added->changes = changes | (kp_walk_saw_change(walk) ? KP_POSITION_CHANGED : 0);
            changes = 0;
        }
        /* A change in a frame that is left out means that its caller is on the move. */
        changes = changes ? KP_POSITION_CHANGED : 0;
        lost_all = !stack->depth && !is_internal;
        /* Only the innermost frames can have returned since the first word was copied. */
        walk->failed |= walk->reader && has_returned && !is_internal && stack->depth;
        frame = caller;
    }
    walk->failed |= walk->reader && (lost_all || (changes && !stack->depth));
    kp_stack_finish(stack, frame);
    return is_internal;
}

/* Whether another thread's frame, as copied, is to be kept. The memory of one that has returned
 * looks much the same, but its caller may have moved on. */
static bool is_live(struct kp_walk *walk, const struct kp_raw_frame *frame, bool is_innermost)
{
    int offset = (int)frame->position;
    if (layout->position != KP_POSITION_POINTER || offset == -2) /* it has yet to start */
        return true;
    walk->failed |=
        offset < 0 || offset / 2 >= KP_READ(int, walk, frame->code + layout->object_length);
    if (!is_innermost || !layout->returns[0])
        return true;
    uint8_t opcode = KP_READ(uint8_t, walk, frame->code + layout->code_bytecode + frame->position);
    return opcode != layout->returns[0] && opcode != layout->returns[1];
}

KP_INLINE void identify_frames(struct kp_walk *walk, struct kp_raw_stack *stack)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < stack->depth; i++) {
        struct kp_raw_frame frame = stack->frames[i];
        if (frame.code && !is_code(walk, frame.code)) {
            walk->failed |= walk->reader != NULL;
            continue;
        }
        if (frame.code) {
            if (layout->position == KP_POSITION_POINTER)
                frame.position -= (uint32_t)bytecode_of(walk, frame.code, (uint32_t)frame.version);
            else if (layout->position == KP_POSITION_INSTRUCTIONS)
                frame.position *= 2;
            frame.version = version_of(walk, frame.code);
        }
        if (!walk->reader || !frame.code || is_live(walk, &frame, !kept))
            stack->frames[kept++] = frame;
    }
    stack->depth = kept;
}

KP_INLINE void capture(struct kp_walk *walk, uintptr_t state, struct kp_raw_stack *stack)
{
    uintptr_t frame = kp_walk_follow(walk, state + layout->thread_frame);
    if (frame && layout->through_cframe)
        frame = kp_walk_follow(walk, frame + layout->cframe_frame);
    bool ends_in_entry = follow_frames(walk, frame, stack);
    if (walk->reader)
        walk->reader->reads_code = true;
    identify_frames(walk, stack);

    /* A generator that has yielded meanwhile leads nowhere. From 3.12 a whole stack ends in a frame
     * of the interpreter's own. */
    uintptr_t outermost = walk->reader && stack->depth ? stack->frames[stack->depth - 1].code : 0;
    if (outermost && !ends_in_entry)
        walk->failed |=
            !layout->code_flags || KP_READ(int, walk, outermost + layout->code_flags) & RESUMABLE;
}

void kp_python_capture(struct kp_walk *walk, uintptr_t state, struct kp_raw_stack *stack)
{
    if (walk->reader) {
        capture(walk, state, stack);
        return;
    }
    /* A second copy of the code, with plain reads and no checks, for the path of a call. */
    struct kp_walk own = {.next = walk->next, .end = walk->end};
    capture(&own, state, stack);
    walk->next = own.next;
}
