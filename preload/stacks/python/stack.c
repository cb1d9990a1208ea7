#include "preload/output/journal.h"
#include "preload/stacks/python/python.h"

#include <stdlib.h>

enum {
    MAX_TEXT = 4096,
    FINGERPRINT_SIZE = 16
};

static const struct kp_python_layout *const layout = &kp_python.layout;

struct text {
    uintptr_t data;
    size_t length, width; /* in characters; bytes per character */
};

KP_INLINE struct text text_of(struct kp_walk *walk, uintptr_t string)
{
    uint32_t state = KP_READ(uint32_t, walk, string + KP_PYTHON_STRING_STATE);
    bool compact = state >> 5 & 1, ascii = state >> 6 & 1;
    uintptr_t data = compact ? string + (ascii ? layout->ascii_size : layout->compact_size)
                             : KP_READ(uintptr_t, walk, string + layout->compact_size);
    size_t length = KP_READ(size_t, walk, string + KP_PYTHON_LENGTH), width = state >> 2 & 7;
    return (struct text){data, data && length <= MAX_TEXT && width <= 4 ? length : 0, width};
}

/* Python's own encoders allocate, and libc's depend on the program's locale. */
static char *put_utf8(char *out, uint32_t character)
{
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *out++ = (char)character; /* that range stands for the undecodable bytes of a path */
        return out;
    }
    int trailing = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *out++ = (char)((0xff80 >> trailing) | (character >> (6 * trailing)));
    while (trailing--)
        *out++ = (char)(0x80 | (character >> (6 * trailing) & 0x3f));
    return out;
}

static uint32_t intern_text(struct kp_walk *walk, uintptr_t field)
{
    struct text text = text_of(walk, KP_READ(uintptr_t, walk, field));
    char *utf8 = malloc(4 * text.length + 1), *out = utf8;
    if (!utf8)
        return 0;
    for (size_t i = 0; i < text.length; i++) {
        uint32_t character = 0;
        kp_walk_copy(walk, &character, text.data + i * text.width, text.width);
        out = put_utf8(out, character);
    }
    *out = 0;
    uint32_t id = kp_journal_string(utf8);
    free(utf8);
    return id;
}

void kp_python_name(struct kp_walk *walk, const struct kp_raw_frame *frame,
                    struct kp_frame_record *record)
{
    int line = kp_python.line_of(frame->code, (int)frame->position);
    record->file = intern_text(walk, frame->code + layout->code_file);
    record->function = intern_text(walk, frame->code + layout->code_name);
    record->line = line > 0 ? (uint32_t)line : 0;
}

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
    struct text file = text_of(walk, KP_READ(uintptr_t, walk, code + layout->code_file));
    uintptr_t table = KP_READ(uintptr_t, walk, code + layout->code_line_table);
    size_t size = KP_READ(size_t, walk, table + KP_PYTHON_LENGTH);

    uint64_t hash = kp_hash(KP_READ(uint32_t, walk, code + layout->code_first_line),
                            KP_READ(uintptr_t, walk, code + layout->code_name));
    hash = hash_tail(walk, hash, file.data, file.length * file.width);
    if (size > FINGERPRINT_SIZE)
        hash = hash_tail(walk, hash, table + KP_PYTHON_BYTES_DATA, FINGERPRINT_SIZE);
    return hash_tail(walk, hash, table + KP_PYTHON_BYTES_DATA, size);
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

/* The frame's code object, or 0 for a frame of the interpreter's own. */
KP_INLINE uintptr_t code_of(struct kp_walk *walk, uintptr_t frame)
{
    /* From 3.14 the reference carries a tag in its low bits. */
    uintptr_t code = kp_walk_follow(walk, frame + layout->frame_code) & ~(uintptr_t)3;
    if (layout->frame_owner &&
        KP_READ(uint8_t, walk, frame + layout->frame_owner) >= KP_PYTHON_FIRST_INTERNAL_OWNER)
        return 0;
    return code && KP_READ(uintptr_t, walk, code + KP_PYTHON_OBJECT_TYPE) == kp_python.code_type
               ? code
               : 0;
}

KP_INLINE uint32_t byte_offset_of(struct kp_walk *walk, uintptr_t frame, uintptr_t code)
{
    uintptr_t position = kp_walk_follow(walk, frame + layout->frame_position);
    if (layout->position == KP_POSITION_POINTER)
        return (uint32_t)(position - code - layout->code_bytecode);
    return (uint32_t)position * (layout->position == KP_POSITION_INSTRUCTIONS ? 2 : 1);
}

void kp_python_capture(struct kp_walk *walk, uintptr_t state, struct kp_raw_stack *stack)
{
    uintptr_t frame = kp_walk_follow(walk, state + layout->thread_frame);
    if (frame && layout->through_cframe)
        frame = kp_walk_follow(walk, frame + layout->cframe_frame);
    for (; frame && stack->depth < KP_STACK_DEPTH;
         frame = kp_walk_follow(walk, frame + layout->frame_previous)) {
        uintptr_t code = code_of(walk, frame);
        if (code) {
            uint64_t version = version_of(walk, code);
            stack->frames[stack->depth++] =
                (struct kp_raw_frame){code, version, byte_offset_of(walk, frame, code)};
        }
    }
}
