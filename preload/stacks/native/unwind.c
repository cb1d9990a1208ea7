/* The formats are those of DWARF's "Call Frame Information" and the LSB's "Exception Frames". */
#include "preload/stacks/native/unwind.h"

#include "preload/stacks/native/stack.h"

enum {
    LONGEST_ENTRY = 1 << 16,
    SAVED_RULES = 4,
};

enum encoding {
    UNSIGNED_4 = 0x03,
    SIGNED_4 = 0x0b,
    FROM_INDEX = 0x30,
};

enum instruction {
    NOP = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2 = 0x03,
    ADVANCE_4 = 0x04,
    OFFSET_EXTENDED = 0x05,
    RESTORE_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    REGISTER = 0x09,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    BASE = 0x0c,
    BASE_REGISTER = 0x0d,
    BASE_OFFSET = 0x0e,
    BASE_EXPRESSION = 0x0f,
    EXPRESSION = 0x10,
    OFFSET_SIGNED = 0x11,
    VALUE_EXPRESSION = 0x16,
    TOGGLE_SIGNING = 0x2d,
    ARGUMENTS_SIZE = 0x2e,
    /* These have an operand in their low six bits. */
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

/* Reads one entry of a table. Past its end, the walk fails and all is zero. */
struct cursor {
    struct kp_walk *walk;
    uintptr_t at, end;
    uintptr_t held, held_end;
    unsigned char bytes[256];
};

/* What the entries of many functions have in common. */
struct common {
    uint64_t code_factor;
    int64_t data_factor;
    unsigned address_size;
    struct kp_unwind_rule rule;
};

static uint64_t read_fixed(struct cursor *cursor, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++, cursor->at++) {
        cursor->walk->failed |= cursor->at >= cursor->end;
        if (cursor->walk->failed)
            return 0;
        if (cursor->at >= cursor->held_end) {
            size_t left = cursor->end - cursor->at;
            size_t count = left < sizeof cursor->bytes ? left : sizeof cursor->bytes;
            kp_walk_copy(cursor->walk, cursor->bytes, cursor->at, count);
            cursor->held = cursor->at;
            cursor->held_end = cursor->at + count;
        }
        value |= (uint64_t)cursor->bytes[cursor->at - cursor->held] << 8 * i;
    }
    return value;
}

static uint64_t read_number(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = read_fixed(cursor, 1);
        value |= (byte & 0x7f) << shift;
    }
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static void skip_block(struct cursor *cursor)
{
    uint64_t size = read_number(cursor, false);
    cursor->walk->failed |= size > cursor->end - cursor->at;
    cursor->at += size;
}

static struct cursor open_entry(struct kp_walk *walk, uintptr_t address)
{
    uint32_t size = KP_READ(uint32_t, walk, address);
    walk->failed |= size > LONGEST_ENTRY;
    return (struct cursor){walk, address + sizeof size, address + sizeof size + size};
}

static unsigned read_encoded_size(struct cursor *cursor)
{
    static const unsigned char sizes[8] = {sizeof(void *), 0, 2, 4, 8};
    unsigned size = sizes[read_fixed(cursor, 1) & 7];
    cursor->walk->failed |= !size;
    return size;
}

static struct kp_saved_register *saved(struct kp_unwind_rule *rule, uint64_t number,
                                       struct kp_saved_register *ignored)
{
    return number == KP_DWARF_FP       ? &rule->fp
           : number == KP_DWARF_RETURN ? &rule->return_address
                                       : ignored;
}

/* The rule that holds `offset` bytes into the function. */
static struct kp_unwind_rule run(struct cursor *cursor, struct common common, uint64_t offset)
{
    struct kp_unwind_rule rule = common.rule, remembered[SAVED_RULES];
    struct kp_saved_register ignored = {0};
    unsigned depth = 0;
    for (uint64_t at = 0; at <= offset && cursor->at < cursor->end && !cursor->walk->failed;) {
        unsigned byte = (unsigned)read_fixed(cursor, 1), code = byte & 0xc0 ? byte & 0xc0 : byte;
        bool names_register = (code >= OFFSET_EXTENDED && code <= REGISTER) || code == BASE ||
                              code == BASE_REGISTER || code == EXPRESSION ||
                              code == OFFSET_SIGNED || code == VALUE_EXPRESSION;
        uint64_t operand = names_register ? read_number(cursor, false) : byte & 0x3f;
        struct kp_saved_register *target = saved(&rule, operand, &ignored);
        switch (code) {
        case ADVANCE:
            at += operand * common.code_factor;
            break;
        case ADVANCE_1:
        case ADVANCE_2:
        case ADVANCE_4:
            at += read_fixed(cursor, 1U << (code - ADVANCE_1)) * common.code_factor;
            break;
        case OFFSET:
        case OFFSET_EXTENDED:
        case OFFSET_SIGNED:
            operand = read_number(cursor, code == OFFSET_SIGNED) * (uint64_t)common.data_factor;
            *target = (struct kp_saved_register){(int32_t)operand, KP_IN_FRAME};
            break;
        case RESTORE:
        case RESTORE_EXTENDED:
            *target = *saved(&common.rule, operand, &ignored);
            break;
        case UNDEFINED:
        case SAME_VALUE:
            target->where = code == UNDEFINED ? KP_UNDEFINED : KP_UNCHANGED;
            break;
        case REGISTER:
            read_number(cursor, false);
            target->where = KP_ELSEWHERE;
            break;
        case EXPRESSION:
        case VALUE_EXPRESSION:
            skip_block(cursor);
            target->where = KP_ELSEWHERE;
            break;
        case REMEMBER_STATE:
            if (depth == SAVED_RULES)
                return (struct kp_unwind_rule){0};
            remembered[depth++] = rule;
            break;
        case RESTORE_STATE:
            if (!depth)
                return (struct kp_unwind_rule){0};
            rule = remembered[--depth];
            break;
        case BASE:
            rule.base_register = (uint32_t)operand;
            rule.base_offset = (int32_t)read_number(cursor, false);
            break;
        case BASE_REGISTER:
            rule.base_register = (uint32_t)operand;
            break;
        case BASE_OFFSET:
            rule.base_offset = (int32_t)read_number(cursor, false);
            break;
        case BASE_EXPRESSION:
            skip_block(cursor);
            rule.base_register = 0;
            break;
        case ARGUMENTS_SIZE:
            read_number(cursor, false);
            break;
        case NOP:
        case TOGGLE_SIGNING:
            break;
        default:
            return (struct kp_unwind_rule){0};
        }
    }
    return rule;
}

/* Returns false for one that compilers do not write, such as that of a signal's frame. */
static bool read_common(struct kp_walk *walk, uintptr_t address, struct common *common)
{
    struct cursor cursor = open_entry(walk, address);
    uint64_t id = read_fixed(&cursor, 4), version = read_fixed(&cursor, 1);
    char letters[8] = "";
    for (size_t i = 0; i + 1 < sizeof letters; i++)
        if (!(letters[i] = (char)read_fixed(&cursor, 1)))
            break;
    if (id || (version != 1 && version != 3) || *letters != 'z' ||
        letters[strspn(letters, "zPLRB")])
        return false;
    *common = (struct common){.address_size = sizeof(void *)};
    common->code_factor = read_number(&cursor, false);
    common->data_factor = (int64_t)read_number(&cursor, true);
    if (read_number(&cursor, false) != KP_DWARF_RETURN)
        return false;
    read_number(&cursor, false); /* the size of what the letters announce */
    for (const char *letter = letters; *letter; letter++)
        if (*letter == 'P')
            read_fixed(&cursor, read_encoded_size(&cursor));
        else if (*letter == 'L')
            read_fixed(&cursor, 1);
        else if (*letter == 'R')
            common->address_size = read_encoded_size(&cursor);
    common->rule = run(&cursor, *common, 0);
    return true;
}

struct index_header {
    uint8_t version, table_encoding, count_encoding, row_encoding;
    int32_t table;
    uint32_t count;
};

struct index_row {
    int32_t function, entry; /* from the header */
};

struct kp_unwind_rule kp_find_unwind_rule(struct kp_walk *walk, uintptr_t index, uintptr_t pc)
{
    static const struct kp_unwind_rule none;
    struct index_header header = KP_READ(struct index_header, walk, index);
    if (header.version != 1 || (header.table_encoding & 7) != UNSIGNED_4 ||
        header.count_encoding != UNSIGNED_4 || header.row_encoding != (FROM_INDEX | SIGNED_4))
        return none;
    struct index_row found = {0};
    for (uint32_t low = 0, high = header.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        struct index_row row =
            KP_READ(struct index_row, walk, index + sizeof header + middle * sizeof row);
        if (index + (uintptr_t)row.function <= pc) {
            found = row;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (!found.entry)
        return none;

    struct cursor cursor = open_entry(walk, index + (uintptr_t)found.entry);
    uintptr_t start = cursor.at, offset = pc - index - (uintptr_t)found.function;
    struct common common;
    if (!read_common(walk, start - read_fixed(&cursor, 4), &common))
        return none;
    read_fixed(&cursor, common.address_size); /* the function, as in the index */
    if (offset >= read_fixed(&cursor, common.address_size))
        return none;
    skip_block(&cursor);
    struct kp_unwind_rule rule = run(&cursor, common, offset);
    return walk->failed ? none : rule;
}

/* What the caller had in a register that holds `value`, or 0. */
static uintptr_t restore(const struct kp_snapshot *snapshot, const struct kp_snapshot *frame,
                         uintptr_t base, struct kp_saved_register place, uintptr_t value)
{
    uintptr_t address = base + (uintptr_t)place.offset, at = address - snapshot->sp;
    /* In an epilogue the tables still name the slot of a register that has been popped. */
    if (place.where == KP_UNCHANGED || (place.where == KP_IN_FRAME && address < frame->sp))
        return value;
    if (place.where != KP_IN_FRAME || at > snapshot->size || snapshot->size - at < sizeof value)
        return 0;
    memcpy(&value, snapshot->stack + at, sizeof value);
    return value;
}

bool kp_unwind_frame(const struct kp_snapshot *snapshot, const struct kp_unwind_rule *rule,
                     struct kp_snapshot *frame)
{
    uintptr_t from = rule->base_register == KP_DWARF_SP   ? frame->sp
                     : rule->base_register == KP_DWARF_FP ? frame->fp
                                                          : 0;
    uintptr_t base = from + (uintptr_t)rule->base_offset;
    uintptr_t pc = restore(snapshot, frame, base, rule->return_address, frame->link_register);
    /* Only a function that returns through the link register can do without a frame. */
    if (!from || !pc || base < frame->sp + !frame->link_register)
        return false;
    *frame = (struct kp_snapshot){.pc = kp_unsigned_address(pc),
                                  .sp = base,
                                  .fp = restore(snapshot, frame, base, rule->fp, frame->fp)};
    return true;
}
