/* A checksum would stop nearly every change to a real file. So the first byte says what the input
 * is: a file as it stands, the sections of one chunk, or rows that are turned into records. */
#include "tests/fuzz/harness.h"

#include "trace/writer.h"

#include <string.h>

enum {
    SECTIONS = 'S',
    ROW_SIZE = KP_MAX_COLUMNS,
    IDS = 4, /* of each kind of definition, before the rows add more */
};

static const char strings[] =
    "mode\0auto\0host\0full\0rank\0calibration\0launch=9\0warning\0a: b\0argument\0snode_reader_1\0"
    "_Z1fv\0ncclKernel\0main.py\0/site-packages/torch/a.py\0\x1b\xff\0world_size\0"
    "2";

static int append(void *file, const void *data, size_t size)
{
    kp_bytes_append(file, data, size);
    return 0;
}

static void define_some(struct kp_writer *writer)
{
    kp_writer_add(writer, KP_RECORD_STRING, strings, sizeof strings);
    for (uint32_t category = 0; category < KP_CATEGORIES; category++)
        kp_writer_add(writer, KP_RECORD_FUNCTION, &(struct kp_function_record){1, category}, 1);
    for (uint32_t i = 0; i < IDS; i++) {
        struct kp_frame_record frame = {.caller = i, .file = 14 + i % 2, .line = i + 1};
        struct kp_shape_record shape = {10 + i, {1 + i, 1, 1}, {1 + 31 * i, 1, 1}};
        struct kp_stream_record stream = {.context = 1, .handle = i + 1, .kind = i};
        kp_writer_add(writer, KP_RECORD_FRAME, &frame, 1);
        kp_writer_add(writer, KP_RECORD_SHAPE, &shape, 1);
        kp_writer_add(writer, KP_RECORD_STREAM, &stream, 1);
    }
}

/* Most bytes give small values, so that ids are defined and handles meet. The rest give edges. */
static uint64_t value_of(uint8_t byte)
{
    static const uint64_t edges[] = {UINT64_MAX, INT64_MAX, UINT32_MAX, 1ULL << 60,
                                     1ULL << 52, 1 << 22,   1000,       65};
    return byte < 224 ? byte % (IDS + 1) : byte < 248 ? byte - 224U : edges[byte - 248];
}

/* Time moves on with each call, which takes the next correlation id. Other rows lie near both. */
static void add_row(struct kp_writer *writer, const uint8_t *row, uint64_t *now, uint32_t *calls)
{
    enum kp_record_kind kind = row[0] < 128   ? KP_RECORD_CALL
                               : row[0] < 192 ? KP_RECORD_OPERATION
                                              : 2 + row[0] % (KP_RECORD_KINDS - 2);
    union {
        uint8_t bytes[128];
        uint64_t span[2];
        struct kp_call_record call;
        struct kp_operation_record operation;
        struct kp_construct_record construct;
    } record = {0};
    const struct kp_schema *schema = &kp_schemas[kind];
    for (size_t i = 0; i < kp_schema_columns(schema); i++)
        memcpy(record.bytes + schema->columns[i].offset, &(uint64_t){value_of(row[i + 1])},
               schema->columns[i].width);
    bool has_span = kind >= KP_RECORD_CALL && kind != KP_RECORD_CONSTRUCT;
    if (has_span && row[1] < 248)
        record.span[0] = *now + (uint64_t)((row[1] - 16) * row[1] * 40);
    if (has_span && row[2] < 248)
        record.span[1] = (uint64_t)row[2] * row[2] * 40;
    if (kind == KP_RECORD_CALL) {
        *now = record.call.start + record.call.duration;
        record.call.function = row[3] % KP_CATEGORIES + 1;
        record.call.result = row[5] >= 248;
        record.call.flags = row[6] | row[15] << 8;
        record.call.correlation = ++*calls;
    } else if (kind == KP_RECORD_OPERATION) {
        record.operation.flags = row[4] | row[15] << 8;
        record.operation.correlation = *calls - record.operation.correlation / 2;
    } else if (kind == KP_RECORD_CONSTRUCT && row[15] < 248) {
        record.construct.file = 14 + row[1] % 2; /* those of the first frames */
        record.construct.body += record.construct.line;
        record.construct.last += record.construct.body;
        record.construct.next += record.construct.last;
    }
    kp_writer_add(writer, kind, &record, 1);
}

/* The second byte is how often the rows repeat, since most of the analysis needs a loop. */
static void add_rows(struct kp_writer *writer, const uint8_t *data, size_t size)
{
    uint64_t now = 1000000;
    uint32_t calls = 0;
    define_some(writer);
    for (int turn = size > 2 ? data[1] % 16 : -1; turn >= 0; turn--)
        for (size_t at = 2; at + ROW_SIZE <= size && at < 2048; at += ROW_SIZE)
            add_row(writer, data + at, &now, &calls);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size || *data == (uint8_t)*KP_MAGIC) {
        fuzz_file(data, size);
        return 0;
    }
    struct kp_bytes file = {0};
    struct kp_writer writer;
    kp_writer_init(&writer, append, &file, 0);
    if (*data == SECTIONS)
        kp_bytes_append(&writer.payload, data + 1, size - 1);
    else
        add_rows(&writer, data, size);
    kp_writer_flush(&writer);
    kp_writer_deinit(&writer);
    fuzz_file(file.data, file.size);
    kp_bytes_deinit(&file);
    return 0;
}
