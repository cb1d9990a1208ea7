#include "preload/stacks/python/stack.h"

#include "preload/base/hot.h"
#include "preload/core/recorder.h"
#include "preload/output/journal.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MAX_TEXT = 4096,
    FINGERPRINT_SIZE = 16
};

struct text {
    const char *data;
    size_t length, width; /* in characters; bytes per character */
};

#define FIELD(type, object, offset) (*(type const *)((object) + (offset)))

static struct text text_of(const char *string)
{
    uint32_t state = FIELD(uint32_t, string, KP_PYTHON_STRING_STATE);
    bool compact = state >> 5 & 1, ascii = state >> 6 & 1;
    const struct kp_python_layout *layout = &kp_python.layout;
    return (struct text){
        .data = compact ? string + (ascii ? layout->ascii_size : layout->compact_size)
                        : FIELD(const char *, string, layout->compact_size),
        .length = FIELD(size_t, string, KP_PYTHON_LENGTH),
        .width = state >> 2 & 7,
    };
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

static uint32_t intern_text(const char *string)
{
    struct text text = text_of(string);
    size_t length = text.data && text.length <= MAX_TEXT ? text.length : 0;
    char *utf8 = malloc(4 * length + 1), *out = utf8;
    if (!utf8)
        return 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;
        memcpy(&character, text.data + i * text.width, text.width);
        out = put_utf8(out, character);
    }
    *out = 0;
    uint32_t id = kp_journal_string(utf8);
    free(utf8);
    return id;
}

static uint64_t hash_tail(uint64_t hash, const char *data, size_t size)
{
    if (size < FINGERPRINT_SIZE)
        return kp_hash_bytes(hash, data, size);
    return kp_hash_bytes(hash + size, data + size - FINGERPRINT_SIZE, FINGERPRINT_SIZE);
}

static uint64_t hash_ends(uint64_t hash, const char *data, size_t size)
{
    if (size > FINGERPRINT_SIZE)
        hash = kp_hash_bytes(hash, data, FINGERPRINT_SIZE);
    return hash_tail(hash, data, size);
}

/* A freed code object's address is soon reused, as by each cell of a notebook. Where it has no
 * version to tell it by, this samples what it says: its name, first line, the end of its file name
 * and both ends of its line table. */
static __attribute__((noinline)) uint64_t fingerprint(const char *code)
{
    const struct kp_python_layout *layout = &kp_python.layout;
    struct text file = text_of(FIELD(const char *, code, layout->code_file));
    const char *table = FIELD(const char *, code, layout->code_line_table);

    uint64_t hash = kp_hash(FIELD(uint32_t, code, layout->code_first_line),
                            FIELD(uintptr_t, code, layout->code_name));
    hash = hash_tail(hash, file.data, file.data ? file.length * file.width : 0);
    return hash_ends(hash, table + KP_PYTHON_BYTES_DATA, FIELD(size_t, table, KP_PYTHON_LENGTH));
}

/* The frame's code object, or NULL for a frame of the interpreter's own. */
static inline const char *code_of(const char *frame)
{
    const struct kp_python_layout *layout = &kp_python.layout;
    if (layout->frame_owner &&
        FIELD(char, frame, layout->frame_owner) >= KP_PYTHON_FIRST_INTERNAL_OWNER)
        return NULL;
    /* From 3.14 the reference carries a tag in its low bits. */
    const char *code = (const char *)(FIELD(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)3);
    return code && FIELD(const void *, code, KP_PYTHON_OBJECT_TYPE) == kp_python.code_type ? code
                                                                                           : NULL;
}

static const char *caller_of(const char *frame)
{
    return FIELD(const char *, frame, kp_python.layout.frame_previous);
}

static int byte_offset_of(const char *frame)
{
    const struct kp_python_layout *layout = &kp_python.layout;
    if (layout->position == KP_POSITION_POINTER)
        return (int)(FIELD(const char *, frame, layout->frame_position) - code_of(frame) -
                     (ptrdiff_t)layout->code_bytecode);
    return FIELD(int, frame, layout->frame_position) *
           (layout->position == KP_POSITION_INSTRUCTIONS ? 2 : 1);
}

static KP_SLOW uint32_t define_stack_slow(const char *frame)
{
    int error = errno;
    uint64_t start = kp_now();
    const char *stack[KP_PYTHON_DEPTH];
    int depth = 0;
    for (; frame && depth < KP_PYTHON_DEPTH; frame = caller_of(frame))
        if (code_of(frame))
            stack[depth++] = frame;

    const struct kp_python_layout *layout = &kp_python.layout;
    uint32_t id = 0;
    while (depth--) {
        const char *code = code_of(stack[depth]);
        int line = kp_python.line_of(code, byte_offset_of(stack[depth]));
        struct kp_frame_record record = {
            .caller = id,
            .file = intern_text(FIELD(const char *, code, layout->code_file)),
            .function = intern_text(FIELD(const char *, code, layout->code_name)),
            .line = line > 0 ? (uint32_t)line : 0,
            .language = KP_LANGUAGE_PYTHON,
        };
        id = kp_journal_define(KP_RECORD_FRAME, &record);
    }
    kp_record_own_time(start);
    errno = error;
    return id;
}

/* A list that is being made. It is given up by clearing `next`. */
struct notes {
    struct kp_evidence *next, *end;
};

static inline void note(struct notes *notes, const void *address)
{
    if (notes->next == notes->end)
        notes->next = NULL;
    if (notes->next)
        *notes->next++ = kp_evidence_at(address);
}

static inline const char *follow(struct notes *notes, const char *object, size_t offset)
{
    note(notes, object + offset);
    return FIELD(const char *, object, offset);
}

/* What tells a frame's code and position from any other's. */
static inline uint64_t identify(struct notes *notes, const char *frame, const char *code)
{
    const struct kp_python_layout *layout = &kp_python.layout;
    uint64_t version = layout->code_version ? FIELD(uint32_t, code, layout->code_version) : 0;
    /* Of a position that is a pointer, the lower half tells a code object's instructions apart. */
    uint32_t position = FIELD(uint32_t, frame, layout->frame_position);
    if (!version) {
        notes->next = NULL;
        return fingerprint(code) ^ position;
    }
    note(notes, code + layout->code_version / sizeof(uintptr_t) * sizeof(uintptr_t));
    note(notes, frame + layout->frame_position);
    return version << 32 | position;
}

struct kp_python_stack kp_python_stack(const uintptr_t *state, struct kp_id_cache *cache,
                                       struct kp_evidence evidence[KP_PYTHON_EVIDENCE])
{
    const struct kp_python_layout *layout = &kp_python.layout;
    struct notes notes = {evidence, evidence ? evidence + KP_PYTHON_EVIDENCE : NULL};
    note(&notes, state);
    const char *top = (const char *)*state;
    if (top)
        top = follow(&notes, top, layout->thread_frame);
    if (top && layout->through_cframe)
        top = follow(&notes, top, layout->cframe_frame);

    uint64_t key = KP_KEY_PYTHON;
    int depth = 0;
    for (const char *frame = top; frame && depth < KP_PYTHON_DEPTH;
         frame = follow(&notes, frame, layout->frame_previous)) {
        note(&notes, frame + layout->frame_code);
        const char *code = code_of(frame);
        if (code) {
            key = kp_hash(key + (uintptr_t)code, identify(&notes, frame, code));
            depth++;
        }
    }
    uint32_t id = depth ? kp_id_cache_get(cache, key) : 0;
    if (KP_UNLIKELY(depth && !id))
        kp_id_cache_put(cache, key, id = define_stack_slow(top));
    bool knowable = notes.next && (id || !depth);
    return (struct kp_python_stack){key, id, knowable ? (uint32_t)(notes.next - evidence) : 0};
}
