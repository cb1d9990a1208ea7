#include "trace/reader.h"

#include <errno.h>
#include <string.h>
#include <zstd.h>

enum {
    STRIP_ROWS = 256 /* each column is a pass over these rows, so they should stay in the cache */
};

struct column {
    struct kp_cursor deltas;
    uint64_t value;
    struct kp_record_column field;
};

static enum kp_read_status read_header(struct kp_reader *reader)
{
    uint8_t header[KP_HEADER_SIZE];
    size_t size = fread(header, 1, sizeof header, reader->file);
    if (size == 0)
        return KP_READ_EMPTY;
    if (memcmp(header, KP_MAGIC, size < KP_MAGIC_SIZE ? size : KP_MAGIC_SIZE) != 0)
        return KP_READ_FOREIGN;
    if (size < sizeof header)
        return KP_READ_CUT;

    uint32_t fields[2];
    memcpy(fields, header + KP_MAGIC_SIZE, sizeof fields);
    reader->result.version = fields[0];
    if (fields[0] > KP_FORMAT_VERSION)
        return KP_READ_NEWER;
    if (fields[0] == 0 || fields[1] < KP_HEADER_SIZE || fields[1] > KP_MAX_CHUNK_SIZE)
        return KP_READ_INVALID;
    for (uint32_t extra = fields[1] - KP_HEADER_SIZE; extra; extra--)
        if (getc(reader->file) == EOF)
            return KP_READ_CUT;
    reader->result.offset = fields[1];
    return KP_READ_WHOLE;
}

/* The bits that any of a full strip's bytes has; all of them for a shorter one. */
static uint8_t bits_ahead(struct kp_cursor cursor, size_t count)
{
    uint8_t bits = 0;
    if (count != STRIP_ROWS || cursor.end - cursor.at < STRIP_ROWS)
        return UINT8_MAX;
    for (size_t i = 0; i < STRIP_ROWS; i++)
        bits |= cursor.at[i];
    return bits;
}

/* Inlined once per width, so that each store is a single instruction. Most columns change by
 * little, or not at all. */
static inline __attribute__((always_inline)) void
decode_deltas(struct column *column, uint8_t *field, size_t width, size_t stride, size_t rows)
{
    /* Copies, which the stores to the records cannot alias. */
    struct kp_cursor deltas = column->deltas;
    uint64_t value = column->value;
    const uint8_t *end = field + rows * stride;
    uint8_t bits = bits_ahead(deltas, rows);
    if (!bits) {
        for (deltas.at += rows; value && field < end; field += stride)
            memcpy(field, &value, width);
    } else if (bits < 0x80) {
        int8_t differences[STRIP_ROWS]; /* a loop of their own is vectorised */
        for (size_t row = 0; row < STRIP_ROWS; row++)
            differences[row] = (int8_t)(deltas.at[row] >> 1 ^ -(deltas.at[row] & 1));
        deltas.at += STRIP_ROWS;
#pragma GCC unroll 4
        for (size_t row = 0; row < STRIP_ROWS; row++, field += stride) {
            value += (uint64_t)(int64_t)differences[row];
            memcpy(field, &value, width);
        }
    } else {
        for (; field < end; field += stride) {
            value += kp_unzigzag(kp_cursor_varint(&deltas));
            memcpy(field, &value, width);
        }
    }
    column->deltas = deltas;
    column->value = value;
}

static void decode_strip(struct column *columns, size_t count, uint8_t *records, size_t stride,
                         size_t rows)
{
    memset(records, 0, rows * stride);
    for (struct column *column = columns; column < columns + count; column++) {
        uint8_t *field = records + column->field.offset;
        if (column->field.width == 8)
            decode_deltas(column, field, 8, stride, rows);
        else if (column->field.width == 4)
            decode_deltas(column, field, 4, stride, rows);
        else
            decode_deltas(column, field, 2, stride, rows);
    }
}

static enum kp_read_status check_depths(struct kp_reader *reader,
                                        const struct kp_frame_record *frames, size_t count)
{
    if (!kp_bytes_reserve(&reader->depths, count * sizeof(uint16_t)))
        return KP_READ_FAILED;
    uint16_t *depths = (uint16_t *)reader->depths.data;
    for (size_t i = 0; i < count; i++, reader->depths.size += sizeof *depths) {
        size_t known = reader->depths.size / sizeof *depths, caller = frames[i].caller;
        depths[known] = caller && caller <= known ? depths[caller - 1] + 1 : 1;
        if (depths[known] > KP_MAX_STACK_DEPTH)
            return KP_READ_INVALID;
    }
    return KP_READ_WHOLE;
}

/* Columns that a later writer added are left unread; those an earlier one lacked stay zero. */
static enum kp_read_status read_table(struct kp_reader *reader, struct kp_cursor body,
                                      struct kp_batch *batch)
{
    const struct kp_schema *schema = &kp_schemas[batch->kind];
    uint64_t rows = kp_cursor_varint(&body);
    if (body.failed || rows > KP_MAX_SECTION_ROWS || rows > (uint64_t)(body.end - body.at) ||
        (reader->chunk_records += rows) > KP_MAX_CHUNK_RECORDS)
        return KP_READ_INVALID;
    size_t stride = schema->record_size, count = 0;
    uint8_t *records = kp_bytes_reserve(&batch->records, rows * stride);
    if (!records)
        return KP_READ_FAILED;
    batch->count = rows;

    struct column columns[KP_MAX_COLUMNS];
    for (size_t known = kp_schema_columns(schema); count < known && body.at < body.end; count++)
        columns[count] = (struct column){kp_cursor_block(&body), 0, schema->columns[count]};
    for (size_t row = 0; row < rows; row += STRIP_ROWS)
        decode_strip(columns, count, records + row * stride, stride,
                     rows - row < STRIP_ROWS ? rows - row : STRIP_ROWS);
    for (size_t i = 0; i < count; i++)
        if (columns[i].deltas.failed || columns[i].deltas.at != columns[i].deltas.end)
            return KP_READ_INVALID;
    return batch->kind == KP_RECORD_FRAME ? check_depths(reader, (const void *)records, rows)
                                          : KP_READ_WHOLE;
}

static enum kp_read_status read_strings(struct kp_reader *reader, struct kp_cursor body,
                                        struct kp_batch *batch)
{
    for (const uint8_t *at = body.at; at < body.end;) {
        const uint8_t *terminator = memchr(at, 0, (size_t)(body.end - at));
        if (!terminator || terminator - at >= KP_MAX_STRING_SIZE ||
            ++reader->chunk_records > KP_MAX_CHUNK_RECORDS)
            return KP_READ_INVALID;
        at = terminator + 1;
    }
    batch->count = (size_t)(body.end - body.at);
    if (!kp_bytes_reserve(&batch->records, batch->count))
        return KP_READ_FAILED;
    memcpy(batch->records.data, body.at, batch->count);
    return KP_READ_WHOLE;
}

/* Leaves the batch's kind 0 if the section is skipped. */
static enum kp_read_status read_section(struct kp_reader *reader, struct kp_batch *batch)
{
    uint64_t kind = kp_cursor_varint(&reader->sections);
    struct kp_cursor body = kp_cursor_block(&reader->sections);
    if (reader->sections.failed)
        return KP_READ_INVALID;
    if (!kind || kind >= KP_RECORD_KINDS || !(reader->kinds >> kind & 1))
        return KP_READ_WHOLE;
    batch->kind = (enum kp_record_kind)kind;
    batch->offset = reader->chunk_offset;
    return (kind == KP_RECORD_STRING ? read_strings : read_table)(reader, body, batch);
}

static enum kp_read_status read_chunk(struct kp_reader *reader, uint32_t stored_size)
{
    if (stored_size > ZSTD_compressBound(KP_MAX_CHUNK_SIZE))
        return KP_READ_DAMAGED;
    uint8_t *stored = kp_bytes_reserve(&reader->stored, stored_size);
    if (!stored)
        return KP_READ_FAILED;
    if (fread(stored, 1, stored_size, reader->file) < stored_size)
        return KP_READ_CUT;

    /* zstd's codes for "unknown" and "error" are far above the limit. */
    unsigned long long size = ZSTD_getFrameContentSize(stored, stored_size);
    if (size < KP_CHUNK_PREFIX_SIZE || size > KP_MAX_CHUNK_SIZE)
        return KP_READ_DAMAGED;
    uint8_t *payload = kp_bytes_reserve(&reader->payload, size);
    if (!payload)
        return KP_READ_FAILED;
    if (ZSTD_decompressDCtx(reader->decompressor, payload, size, stored, stored_size) != size)
        return KP_READ_DAMAGED;

    uint64_t prefix[KP_CHUNK_PREFIX_SIZE / sizeof(uint64_t)];
    memcpy(prefix, payload, sizeof prefix);
    if (prefix[0] != reader->result.chunks)
        return KP_READ_DAMAGED;
    reader->sections = (struct kp_cursor){payload + sizeof prefix, payload + size, false};
    reader->chunk_offset = reader->result.offset;
    reader->chunk_records = 0;
    reader->result.chunks++;
    reader->result.dropped += prefix[3];
    reader->result.offset += sizeof stored_size + stored_size;
    return KP_READ_WHOLE;
}

static void set_status(struct kp_reader *reader, enum kp_read_status status)
{
    reader->result.status = ferror(reader->file) ? KP_READ_FAILED : status;
    if (reader->result.status == KP_READ_FAILED)
        reader->result.error = errno;
    if (status == KP_READ_INVALID && reader->result.chunks) {
        reader->result.chunks--;
        reader->result.offset = reader->chunk_offset;
    }
}

void kp_reader_init(struct kp_reader *reader, FILE *file)
{
    *reader = (struct kp_reader){.file = file,
                                 .kinds = UINT32_MAX,
                                 .most_chunks = UINT64_MAX,
                                 .decompressor = ZSTD_createDCtx()};
    set_status(reader, reader->decompressor ? read_header(reader) : KP_READ_FAILED);
}

/* Returns false at the end of the file. */
static bool read_next_chunk(struct kp_reader *reader)
{
    if (reader->result.chunks == reader->most_chunks)
        return false;
    uint32_t stored_size;
    size_t size = fread(&stored_size, 1, sizeof stored_size, reader->file);
    set_status(reader, !size                       ? KP_READ_WHOLE
                       : size < sizeof stored_size ? KP_READ_CUT
                                                   : read_chunk(reader, stored_size));
    return size;
}

bool kp_read_batch(struct kp_reader *reader, struct kp_batch *batch)
{
    batch->kind = 0;
    while (reader->result.status == KP_READ_WHOLE && !batch->kind)
        if (reader->sections.at != reader->sections.end)
            set_status(reader, read_section(reader, batch));
        else if (!read_next_chunk(reader))
            return false;
    return reader->result.status == KP_READ_WHOLE;
}

void kp_reader_deinit(struct kp_reader *reader)
{
    ZSTD_freeDCtx(reader->decompressor);
    kp_bytes_deinit(&reader->stored);
    kp_bytes_deinit(&reader->payload);
    kp_bytes_deinit(&reader->depths);
}
