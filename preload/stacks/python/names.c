/* A frame's file, function and line. The code object may be freed meanwhile, unless the frame is
 * the calling thread's, so everything is decoded from copies and nothing by the interpreter. */
#include "preload/stacks/python/python.h"

#include <stdlib.h>

enum {
    LARGEST_LINE_TABLE = 64 << 20,
    NO_LINE = -128, /* in 3.10 */
    /* From 3.11, the kinds of entry. The ten before these stay on the line. */
    FIRST_ONE_LINE = 10,
    NO_COLUMNS = 13,
    LONG_FORM = 14,
    NO_LOCATION = 15,
};

static const struct kp_python_layout *const layout = &kp_python.layout;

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

static char *copy_text(struct kp_walk *walk, uintptr_t string)
{
    struct kp_python_text text = kp_python_text(walk, string);
    /* The characters are copied to the end, where the encoding never catches up with them. */
    size_t size = text.length * text.width, room = 4 * text.length + 1;
    char *utf8 = malloc(room), *out = utf8;
    if (!utf8)
        return NULL;
    if (size)
        kp_walk_copy(walk, utf8 + room - size, text.data, size);
    for (size_t at = room - size; at < room; at += text.width) {
        uint32_t character = 0;
        memcpy(&character, utf8 + at, text.width);
        out = put_utf8(out, character);
    }
    *out = 0;
    return utf8;
}

/* The decoders take the table and a byte offset into the code, and return how far its line is from
 * the first. An instruction with no line, such as a loop's jump, gets that of the one before.
 * CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md have the formats. */

/* Pairs of an offset's and a line's increments. In 3.9 the line changes at the end of the bytes
 * that a pair covers, in 3.10 at their start. */
static int decode_pairs(const uint8_t *at, const uint8_t *end, int offset)
{
    bool changes_first = layout->position == KP_POSITION_INSTRUCTIONS;
    int line = 0;
    for (; end - at >= 2 && offset >= (changes_first ? 0 : at[0]); at += 2) {
        offset -= at[0];
        line += changes_first && (int8_t)at[1] == NO_LINE ? 0 : (int8_t)at[1];
    }
    return line;
}

/* Six bits a byte, the lowest first. */
static uint32_t varint(const uint8_t **at, const uint8_t *end)
{
    uint32_t value = 0;
    for (int shift = 0; *at < end && shift < 30; shift += 6) {
        value |= (uint32_t)(**at & 63) << shift;
        if (!(*(*at)++ & 64))
            break;
    }
    return value;
}

struct location {
    int line_step;
    uint32_t more_lines, column, end_column; /* columns count from 1; 0 is unknown */
};

static struct location decode_entry(int kind, const uint8_t *at, const uint8_t *end)
{
    if (kind == NO_LOCATION || end - at < (kind >= FIRST_ONE_LINE && kind < NO_COLUMNS ? 2 : 1))
        return (struct location){0};
    if (kind < FIRST_ONE_LINE) {
        uint32_t column = (uint32_t)kind * 8 + (*at >> 4) + 1;
        return (struct location){0, 0, column, column + (*at & 15)};
    }
    if (kind < NO_COLUMNS)
        return (struct location){kind - FIRST_ONE_LINE, 0, at[0] + 1U, at[1] + 1U};
    uint32_t step = varint(&at, end); /* with the sign in the lowest bit */
    struct location location = {step & 1 ? -(int)(step >> 1) : (int)(step >> 1)};
    if (kind == LONG_FORM) {
        location.more_lines = varint(&at, end);
        location.column = varint(&at, end);
        location.end_column = varint(&at, end);
    }
    return location;
}

/* Only the first byte of an entry has its top bit set. It holds the kind and the length.
 *
 * A call's offset shifts when the interpreter specialises it. So this moves `*offset` back to the
 * first of the instructions in a row that come from the same piece of the source. */
static int64_t decode_locations(const uint8_t *at, const uint8_t *end, int *offset)
{
    int64_t line = 0;
    struct location last = {0};
    for (int wanted = *offset, start = 0; at < end && start <= wanted; at++) {
        if (!(*at & 128))
            continue;
        struct location location = decode_entry(*at >> 3 & 15, at + 1, end);
        if (!start || memcmp(&location, &last, sizeof last) != 0)
            *offset = start;
        line += location.line_step;
        last = location;
        last.line_step = 0;
        start += 2 * ((*at & 7) + 1);
    }
    return line;
}

static void locate(struct kp_walk *walk, uintptr_t code, int offset, struct kp_frame_name *name)
{
    uintptr_t table = KP_READ(uintptr_t, walk, code + layout->code_line_table);
    size_t size = KP_READ(size_t, walk, table + layout->object_length);
    uint8_t *bytes = size <= LARGEST_LINE_TABLE ? malloc(size + 1) : NULL;
    if (!bytes)
        return;
    kp_walk_copy(walk, bytes, table + layout->object_length + KP_PYTHON_LENGTH_TO_CONTENT, size);
    int64_t line =
        KP_READ(int, walk, code + layout->code_first_line) +
        (layout->position == KP_POSITION_POINTER ? decode_locations(bytes, bytes + size, &offset)
                                                 : decode_pairs(bytes, bytes + size, offset));
    free(bytes);
    name->line = line > 0 ? (uint32_t)line : 0;
    name->offset = offset > 0 ? (uint32_t)offset : 0; /* it is negative until the frame starts */
}

/* A freed code object keeps its fields, while its strings' memory may be reused. But its count of
 * references is 0, or the allocator has put a pointer there. */
static bool is_alive(struct kp_walk *walk, uintptr_t code)
{
    if (KP_READ(uintptr_t, walk, code + layout->object_type) != kp_python.code_type)
        return false;
    if (layout->code_copies)
        return KP_READ(uint32_t, walk, code + KP_PYTHON_LOCAL_COUNT) ||
               KP_READ(uint64_t, walk, code + KP_PYTHON_SHARED_COUNT) >> KP_PYTHON_SHARED_FLAG_BITS;
    /* A count has 32 bits. From 3.14 the top 16 of its word are flags. */
    uint64_t word = KP_READ(uint64_t, walk, code);
    return (uint32_t)word && !(uint16_t)(word >> 32);
}

static bool still_says(struct kp_walk *walk, uintptr_t field, const char *text)
{
    char *again = copy_text(walk, KP_READ(uintptr_t, walk, field));
    bool is_same = again && text && strcmp(again, text) == 0;
    free(again);
    return is_same;
}

struct kp_frame_name kp_python_name(struct kp_walk *walk, const struct kp_raw_frame *frame)
{
    uintptr_t file = KP_READ(uintptr_t, walk, frame->code + layout->code_file);
    uintptr_t function = KP_READ(uintptr_t, walk, frame->code + layout->code_name);
    /* From 3.13 the interpreter puts a frame of this kind beneath an inlined __init__. */
    if (file == function && layout->code_version &&
        !KP_READ(int, walk, frame->code + layout->code_first_line))
        return (struct kp_frame_name){0};
    struct kp_frame_name name = {copy_text(walk, file), copy_text(walk, function)};
    locate(walk, frame->code, (int)frame->position, &name);
    walk->failed |= walk->reader && (!is_alive(walk, frame->code) ||
                                     kp_python_version(walk, frame->code) != frame->version);
    /* Code with no version may have been freed and made again, with other strings in between. */
    if (walk->reader && !layout->code_version)
        walk->failed |= !still_says(walk, frame->code + layout->code_file, name.file) ||
                        !still_says(walk, frame->code + layout->code_name, name.function);
    return name;
}
