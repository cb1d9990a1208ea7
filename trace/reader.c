#include "trace/reader.h"

#include "trace/bytes.h"

#include <errno.h>
#include <string.h>
#include <zstd.h>

struct reader {
    FILE *file;
    kp_visitor *visit;
    void *context;
    struct kp_bytes stored, payload, records;
    struct kp_bytes depths; /* a uint16_t for each frame so far */
    uint64_t chunk_records;
    ZSTD_DCtx *decompressor;
    struct kp_read_result result;
};

static enum kp_read_status read_header(struct reader *reader)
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

static inline __attribute__((always_inline)) void
decode_deltas(struct kp_cursor *column, uint8_t *field, size_t width, size_t stride, size_t rows)
{
    /* A copy, which the stores to the records cannot alias. */
    struct kp_cursor cursor = *column;
    uint64_t value = 0;
    for (size_t row = 0; row < rows; row++, field += stride) {
        bool is_short = cursor.at < cursor.end && *cursor.at < 0x80;
        value += kp_unzigzag(is_short ? *cursor.at++ : kp_cursor_varint(&cursor));
        memcpy(field, &value, width);
    }
    *column = cursor;
}

static enum kp_read_status check_depths(struct reader *reader, const struct kp_frame_record *frames,
                                        size_t count)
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

/* Most columns of a launch are, and the records start out zeroed. */
static bool is_all_zero(struct kp_cursor column, size_t rows)
{
    return rows && !column.failed && (size_t)(column.end - column.at) == rows && !*column.at &&
           memcmp(column.at, column.at + 1, rows - 1) == 0;
}

/* Columns that a later writer added are left unread; those an earlier one lacked stay zero. */
static enum kp_read_status read_table(struct reader *reader, enum kp_record_kind kind,
                                      struct kp_cursor body)
{
    const struct kp_schema *schema = &kp_schemas[kind];
    uint64_t rows = kp_cursor_varint(&body);
    if (body.failed || rows > KP_MAX_SECTION_ROWS || rows > (uint64_t)(body.end - body.at) ||
        (reader->chunk_records += rows) > KP_MAX_CHUNK_RECORDS)
        return KP_READ_INVALID;
    size_t stride = schema->record_size;
    uint8_t *records = kp_bytes_reserve(&reader->records, rows * stride);
    if (!records)
        return KP_READ_FAILED;
    memset(records, 0, rows * stride);

    for (size_t i = 0, columns = kp_schema_columns(schema); i < columns && body.at < body.end;
         i++) {
        struct kp_cursor column = kp_cursor_block(&body);
        if (is_all_zero(column, rows))
            continue;
        uint8_t *field = records + schema->columns[i].offset;
        if (schema->columns[i].width == 8)
            decode_deltas(&column, field, 8, stride, rows);
        else if (schema->columns[i].width == 4)
            decode_deltas(&column, field, 4, stride, rows);
        else
            decode_deltas(&column, field, 2, stride, rows);
        if (column.failed || column.at != column.end)
            return KP_READ_INVALID;
    }
    enum kp_read_status status =
        kind == KP_RECORD_FRAME ? check_depths(reader, (const void *)records, rows) : KP_READ_WHOLE;
    if (status != KP_READ_WHOLE)
        return status;
    return reader->visit(reader->context, kind, records, rows) ? KP_READ_WHOLE : KP_READ_INVALID;
}

static enum kp_read_status read_strings(struct reader *reader, struct kp_cursor body)
{
    for (const uint8_t *at = body.at; at < body.end;) {
        const uint8_t *terminator = memchr(at, 0, (size_t)(body.end - at));
        if (!terminator || terminator - at >= KP_MAX_STRING_SIZE ||
            ++reader->chunk_records > KP_MAX_CHUNK_RECORDS)
            return KP_READ_INVALID;
        at = terminator + 1;
    }
    return reader->visit(reader->context, KP_RECORD_STRING, body.at, (size_t)(body.end - body.at))
               ? KP_READ_WHOLE
               : KP_READ_INVALID;
}

static enum kp_read_status read_sections(struct reader *reader, struct kp_cursor payload)
{
    enum kp_read_status status = KP_READ_WHOLE;
    reader->chunk_records = 0;
    while (status == KP_READ_WHOLE && payload.at < payload.end) {
        uint64_t kind = kp_cursor_varint(&payload);
        struct kp_cursor body = kp_cursor_block(&payload);
        if (payload.failed)
            status = KP_READ_INVALID;
        else if (kind == KP_RECORD_STRING)
            status = read_strings(reader, body);
        else if (kind > KP_RECORD_STRING && kind < KP_RECORD_KINDS)
            status = read_table(reader, (enum kp_record_kind)kind, body);
    }
    return status;
}

static enum kp_read_status read_chunk(struct reader *reader, uint32_t stored_size)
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
    enum kp_read_status status =
        read_sections(reader, (struct kp_cursor){payload + sizeof prefix, payload + size, false});
    if (status == KP_READ_WHOLE) {
        reader->result.chunks++;
        reader->result.dropped += prefix[3];
        reader->result.offset += sizeof stored_size + stored_size;
    }
    return status;
}

struct kp_read_result kp_read_trace(FILE *file, kp_visitor *visit, void *context)
{
    struct reader reader = {.file = file, .visit = visit, .context = context};
    reader.decompressor = ZSTD_createDCtx();
    enum kp_read_status status = reader.decompressor ? read_header(&reader) : KP_READ_FAILED;
    while (status == KP_READ_WHOLE) {
        uint32_t stored_size;
        size_t size = fread(&stored_size, 1, sizeof stored_size, file);
        if (size == 0)
            break;
        status = size < sizeof stored_size ? KP_READ_CUT : read_chunk(&reader, stored_size);
    }
    reader.result.status = ferror(file) ? KP_READ_FAILED : status;

    int error = errno;
    ZSTD_freeDCtx(reader.decompressor);
    kp_bytes_deinit(&reader.stored);
    kp_bytes_deinit(&reader.payload);
    kp_bytes_deinit(&reader.records);
    kp_bytes_deinit(&reader.depths);
    errno = error;
    return reader.result;
}
