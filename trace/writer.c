#include "trace/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

enum {
    CHUNK_TARGET = 1 << 20,
    SECTION_ROWS = 4096, /* each column is a pass over these rows, so they should stay in cache */
    COMPRESSION_LEVEL = 1,
    LARGEST_SECTION = CHUNK_TARGET + KP_MAX_STRING_SIZE + 1024, /* of strings; tables are smaller */
    LARGEST_CHUNK = CHUNK_TARGET + LARGEST_SECTION,
};

static void begin_chunk(struct kp_writer *writer)
{
    static const uint8_t prefix[KP_CHUNK_PREFIX_SIZE];
    writer->payload.size = 0;
    writer->events = 0;
    writer->first_time = UINT64_MAX;
    writer->last_time = 0;
    kp_bytes_append(&writer->payload, prefix, sizeof prefix);
}

void kp_writer_init(struct kp_writer *writer, kp_sink *sink, void *context, uint64_t sequence)
{
    *writer = (struct kp_writer){.sink = sink, .context = context, .sequence = sequence};
    size_t size = ZSTD_estimateCStreamSize(COMPRESSION_LEVEL);
    writer->workspace = malloc(size);
    writer->compressor = writer->workspace ? ZSTD_initStaticCCtx(writer->workspace, size) : NULL;
    if (!writer->compressor || !kp_bytes_reserve(&writer->payload, LARGEST_CHUNK) ||
        !kp_bytes_reserve(&writer->section, LARGEST_SECTION) ||
        !kp_bytes_reserve(&writer->scratch, ZSTD_compressBound(LARGEST_CHUNK))) {
        writer->error = ENOMEM;
        return;
    }
    begin_chunk(writer);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_contentSizeFlag, 1);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
}

void kp_writer_deinit(struct kp_writer *writer)
{
    free(writer->workspace);
    kp_bytes_deinit(&writer->payload);
    kp_bytes_deinit(&writer->section);
    kp_bytes_deinit(&writer->scratch);
}

static int write_chunk(struct kp_writer *writer)
{
    size_t bound = ZSTD_compressBound(writer->payload.size);
    uint8_t *out = kp_bytes_reserve(&writer->scratch, KP_HEADER_SIZE + sizeof(uint32_t) + bound);
    if (!out || writer->payload.failed || writer->section.failed)
        return ENOMEM;

    uint8_t *at = out;
    if (writer->sequence == 0) {
        const uint32_t fields[] = {KP_FORMAT_VERSION, KP_HEADER_SIZE};
        at = mempcpy(mempcpy(at, KP_MAGIC, KP_MAGIC_SIZE), fields, sizeof fields);
    }
    const uint64_t prefix[] = {writer->sequence, writer->last_time ? writer->first_time : 0,
                               writer->last_time, writer->dropped};
    memcpy(writer->payload.data, prefix, sizeof prefix);
    size_t size = ZSTD_compress2(writer->compressor, at + sizeof(uint32_t), bound,
                                 writer->payload.data, writer->payload.size);
    if (ZSTD_isError(size))
        return ENOMEM;
    uint32_t stored_size = (uint32_t)size;
    at = mempcpy(at, &stored_size, sizeof stored_size);
    return writer->sink(writer->context, out, (size_t)(at - out) + size);
}

void kp_writer_flush(struct kp_writer *writer)
{
    if (writer->error || (writer->payload.size == KP_CHUNK_PREFIX_SIZE && !writer->dropped))
        return;
    writer->error = write_chunk(writer);
    writer->sequence++;
    writer->dropped = 0;
    begin_chunk(writer);
}

static void add_section(struct kp_writer *writer, enum kp_record_kind kind, const void *body,
                        size_t size)
{
    kp_bytes_append_varint(&writer->payload, kind);
    kp_bytes_append_varint(&writer->payload, size);
    kp_bytes_append(&writer->payload, body, size);
    if (writer->payload.size >= CHUNK_TARGET)
        kp_writer_flush(writer);
}

/* Inlined once per width, so that each load is a single instruction. */
static inline __attribute__((always_inline)) uint8_t *
encode_deltas(uint8_t *out, const uint8_t *field, size_t width, size_t stride, size_t rows)
{
    uint64_t previous = 0;
    for (size_t row = 0; row < rows; row++, field += stride) {
        uint64_t value = 0;
        memcpy(&value, field, width);
        out = kp_put_varint(out, kp_zigzag(value - previous));
        previous = value;
    }
    return out;
}

static void add_table(struct kp_writer *writer, enum kp_record_kind kind, const uint8_t *records,
                      size_t rows)
{
    const struct kp_schema *schema = &kp_schemas[kind];
    uint8_t *column = kp_bytes_reserve(&writer->scratch, rows * KP_MAX_VARINT_SIZE);
    if (!column) {
        writer->error = ENOMEM;
        return;
    }
    writer->section.size = 0;
    kp_bytes_append_varint(&writer->section, rows);
    for (size_t i = 0, columns = kp_schema_columns(schema); i < columns; i++) {
        const uint8_t *field = records + schema->columns[i].offset;
        size_t width = schema->columns[i].width, stride = schema->record_size;
        uint8_t *end = width == 8   ? encode_deltas(column, field, 8, stride, rows)
                       : width == 4 ? encode_deltas(column, field, 4, stride, rows)
                                    : encode_deltas(column, field, 2, stride, rows);
        kp_bytes_append_varint(&writer->section, (size_t)(end - column));
        kp_bytes_append(&writer->section, column, (size_t)(end - column));
    }
    add_section(writer, kind, writer->section.data, writer->section.size);
}

/* Calls, operations, overheads and ranges all begin with a start and a duration. */
static void note_events(struct kp_writer *writer, const uint8_t *records, size_t stride,
                        size_t rows)
{
    writer->events += rows;
    for (size_t row = 0; row < rows; row++) {
        uint64_t span[2];
        memcpy(span, records + row * stride, sizeof span);
        if (span[0] && span[0] < writer->first_time)
            writer->first_time = span[0];
        if (span[0] + span[1] > writer->last_time)
            writer->last_time = span[0] + span[1];
    }
}

void kp_writer_add(struct kp_writer *writer, enum kp_record_kind kind, const void *records,
                   size_t count)
{
    const uint8_t *at = records;
    size_t stride = kp_schemas[kind].record_size;
    while (count && !writer->error) {
        size_t taken;
        if (kind == KP_RECORD_STRING) {
            taken = count <= CHUNK_TARGET
                        ? count
                        : CHUNK_TARGET + strlen((const char *)at + CHUNK_TARGET) + 1;
            add_section(writer, kind, at, taken);
        } else {
            taken = count < SECTION_ROWS ? count : SECTION_ROWS;
            if (kind >= KP_RECORD_CALL && kind <= KP_RECORD_RANGE)
                note_events(writer, at, stride, taken);
            add_table(writer, kind, at, taken);
        }
        at += taken * stride;
        count -= taken;
    }
}

int kp_descriptor_sink(void *context, const void *data, size_t size)
{
    for (const char *at = data; size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(*(int *)context, at, size));
        if (written <= 0)
            return written ? errno : EIO;
        at += written;
        size -= (size_t)written;
    }
    return 0;
}
