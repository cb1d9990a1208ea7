#include "analyzer/load/import/chrome_json.h"

#include "analyzer/load/import/json_flaws.h"
#include "analyzer/load/input/unpack.h"
#include "analyzer/util/text.h"

#include <string.h>
#include <yajl_parse.h>

enum {
    CHUNK_SIZE = 1 << 19
};

/* The kinds of object and array that matter. */
enum place {
    IGNORED,
    OUTSIDE,
    HEADER,
    DISTRIBUTED,
    EVENTS,
    EVENT,
    ARGUMENTS,
    TRIPLE,
    DEVICES,
    DEVICE,
    PLACES
};

struct key {
    const char *text;
    uint8_t size, field, inside;
};

// clang-format off
#define KEY(text, field, inside) {text, sizeof(text) - 1, KP_FIELD_##field, inside}
// clang-format on

static const struct key *const keys[PLACES] = {
    [HEADER] = (const struct key[]){KEY("traceEvents", NONE, EVENTS),
                                    KEY("deviceProperties", NONE, DEVICES),
                                    KEY("distributedInfo", NONE, DISTRIBUTED),
                                    KEY("schemaVersion", SCHEMA, IGNORED),
                                    KEY("host_name", HOST, IGNORED),
                                    KEY("cuda_driver_version", DRIVER, IGNORED),
                                    {0}},
    [DISTRIBUTED] = (const struct key[]){KEY("rank", RANK, IGNORED),
                                         KEY("world_size", WORLD_SIZE, IGNORED),
                                         {0}},
    [EVENT] = (const struct key[]){KEY("ph", PHASE, IGNORED),
                                   KEY("cat", CATEGORY, IGNORED),
                                   KEY("name", NAME, IGNORED),
                                   KEY("pid", PID, IGNORED),
                                   KEY("tid", TID, IGNORED),
                                   KEY("ts", START, IGNORED),
                                   KEY("dur", DURATION, IGNORED),
                                   KEY("args", NONE, ARGUMENTS),
                                   {0}},
    [ARGUMENTS] =
        (const struct key[]){KEY("correlation", CORRELATION, IGNORED),
                             KEY("device", DEVICE, IGNORED),
                             KEY("stream", STREAM, IGNORED),
                             KEY("bytes", BYTES, IGNORED),
                             KEY("registers per thread", REGISTERS, IGNORED),
                             KEY("shared memory", SHARED_BYTES, IGNORED),
                             KEY("grid", GRID, TRIPLE),
                             KEY("block", BLOCK, TRIPLE),
                             KEY("Call stack", CALL_STACK, IGNORED),
                             KEY("wait_on_stream", AWAITED_STREAM, IGNORED),
                             KEY("wait_on_cuda_event_record_corr_id", AWAITED_RECORD, IGNORED),
                             {0}},
    [DEVICE] = (const struct key[]){KEY("id", DEVICE, IGNORED),
                                    KEY("name", NAME, IGNORED),
                                    KEY("numSms", MULTIPROCESSORS, IGNORED),
                                    KEY("maxThreadsPerMultiprocessor", THREADS_PER_MULTIPROCESSOR,
                                        IGNORED),
                                    KEY("warpSize", WARP_SIZE, IGNORED),
                                    {0}},
};

struct reader {
    struct kp_builder *builder;
    kp_json_visitor *visit;
    void *context;

    uint8_t places[KP_DEEPEST_JSON + 1];
    unsigned depth;
    unsigned field, last_field, inside; /* what the next value is */
    bool has_events, saw_token, stopped;
    bool may_be_trace; /* it has a key of one, or is cut short */

    const char *fields[KP_FIELDS];
    struct {
        char *text;
        size_t capacity;
    } buffers[KP_FIELDS];

    uint64_t offset, line, line_offset; /* of what has been parsed */
};

static int on_key(void *context, const unsigned char *text, size_t size)
{
    struct reader *reader = context;
    const struct key *key = keys[reader->places[reader->depth]];
    while (key && key->text && (key->size != size || memcmp(key->text, text, size) != 0))
        key++;
    reader->field = reader->last_field = key ? key->field : KP_FIELD_NONE;
    reader->inside = key ? key->inside : IGNORED;
    reader->may_be_trace |=
        reader->field == KP_FIELD_PHASE || reader->inside == EVENTS || reader->inside == DEVICES;
    reader->saw_token = true;
    return true;
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    struct reader *reader = context;
    unsigned field = reader->field;
    reader->saw_token = true;
    if (!field)
        return true;
    if (size > KP_LONGEST_NAME) {
        kp_refuse(reader->builder, "a name is longer than the limit of 1 MiB");
        return false;
    }
    while (size >= reader->buffers[field].capacity)
        reader->buffers[field].text =
            kp_grow(NULL, reader->buffers[field].text, &reader->buffers[field].capacity, 1);
    *(char *)mempcpy(reader->buffers[field].text, text, size) = 0;
    reader->fields[field] = reader->buffers[field].text;
    reader->field = field < reader->last_field ? field + 1 : KP_FIELD_NONE;
    return true;
}

/* A trace that went through a table of floats has ids such as 7.0. */
static int on_number(void *context, const char *text, size_t size)
{
    bool whole = size > 2 && text[size - 2] == '.' && text[size - 1] == '0';
    return on_string(context, (const unsigned char *)text, whole ? size - 2 : size);
}

static int enter(struct reader *reader, enum place place)
{
    if (reader->depth == KP_DEEPEST_JSON) {
        kp_refuse(reader->builder, "the JSON nests deeper than the limit of 256 levels");
        return false;
    }
    reader->places[++reader->depth] = (uint8_t)place;
    reader->has_events |= place == EVENTS;
    reader->inside = IGNORED;
    reader->last_field = reader->field + 2;
    reader->field = place == TRIPLE ? reader->field : KP_FIELD_NONE;
    return true;
}

static int on_object(void *context)
{
    struct reader *reader = context;
    enum place outer = reader->places[reader->depth];
    return enter(reader, outer == EVENTS    ? EVENT
                         : outer == DEVICES ? DEVICE
                         : outer == OUTSIDE ? HEADER
                         : reader->inside == ARGUMENTS || reader->inside == DISTRIBUTED
                             ? reader->inside
                             : IGNORED);
}

static int on_array(void *context)
{
    struct reader *reader = context;
    bool lists = reader->inside == EVENTS || reader->inside == DEVICES || reader->inside == TRIPLE;
    return enter(reader, !reader->depth ? EVENTS : lists ? reader->inside : IGNORED);
}

static int on_end(void *context)
{
    struct reader *reader = context;
    enum place place = reader->places[reader->depth--];
    reader->field = KP_FIELD_NONE;
    reader->inside = IGNORED;
    reader->saw_token = true;
    if (place == EVENT || place == DEVICE) {
        reader->stopped = !reader->visit(
            reader->context, place == EVENT ? KP_JSON_EVENT : KP_JSON_DEVICE, reader->fields);
        memset(reader->fields, 0, KP_FIELD_SCHEMA * sizeof *reader->fields);
    }
    return !reader->builder->problem && !reader->stopped;
}

static void advance(struct reader *reader, const char *text, size_t size)
{
    for (const char *at = text; (at = memchr(at, '\n', text + size - at));) {
        reader->line++;
        reader->line_offset = reader->offset + (++at - text);
    }
    reader->offset += size;
}

static void refuse_syntax(struct reader *reader, yajl_handle parser)
{
    char *message = (char *)yajl_get_error(parser, false, NULL, 0);
    const char *cause = strstr(message, "error: ") ? strstr(message, "error: ") + 7 : message;
    kp_refuse(reader->builder, "malformed JSON: %.*s", (int)strcspn(cause, ".\n"), cause);
    yajl_free_error(parser, (unsigned char *)message);
}

/* Positions are those of the file, so all of a mended flaw counts as its end. */
static bool parse_piece(struct reader *reader, yajl_handle parser, const char *source,
                        const struct kp_json_piece *piece)
{
    yajl_status status = yajl_parse(parser, (const unsigned char *)piece->text, piece->size);
    advance(reader, source,
            status == yajl_status_ok || piece->text != source
                ? piece->source_size
                : KP_MIN(yajl_get_bytes_consumed(parser), piece->size));
    if (status == yajl_status_error)
        refuse_syntax(reader, parser);
    return status == yajl_status_ok;
}

static void parse(struct reader *reader, struct kp_unpacker *unpacker, yajl_handle parser)
{
    KP_SCRATCH(scratch);
    KP_CLEANUP(kp_mender_deinit) struct kp_mender mender = {0};
    char *chunk = kp_pool_adopt(&scratch, kp_checked(malloc(CHUNK_SIZE + 1)));
    size_t size = 0;
    uint64_t last_token = 0;
    for (bool is_last = !kp_next_member(unpacker); !is_last;) {
        size += kp_unpack(unpacker, chunk + size, CHUNK_SIZE - size);
        is_last = size < CHUNK_SIZE;
        chunk[size] = 0;
        if (!reader->offset && kp_has_prefix(chunk, "\xef\xbb\xbf"))
            memset(chunk, ' ', 3);
        reader->saw_token = false;
        const char *at = chunk, *end = chunk + size;
        for (struct kp_json_piece piece; kp_mend_json(&mender, at, end, is_last, &piece);
             at += piece.source_size)
            if (!parse_piece(reader, parser, at, &piece))
                return;
        size = (size_t)(end - at);
        memmove(chunk, at, size);
        last_token = reader->saw_token ? reader->offset : last_token;
        if (reader->offset - last_token > KP_LONGEST_JSON_TOKEN) {
            kp_refuse(reader->builder, "a value is longer than the limit of 16 MiB");
            return;
        }
    }
    if (unpacker->problem || yajl_complete_parse(parser) != yajl_status_ok) {
        reader->may_be_trace = true;
        kp_refuse(reader->builder, "%s",
                  unpacker->problem
                      ?: "the file is cut short; was the profiler killed, or is it still writing?");
    }
}

bool kp_read_chrome_json(struct kp_builder *builder, kp_json_visitor *visit, void *context)
{
    static const yajl_callbacks callbacks = {
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    struct kp_pool *pool = &builder->timeline->pool;
    KP_CLEANUP(kp_unpacker_deinit) struct kp_unpacker unpacker;
    kp_unpacker_init(&unpacker, builder->timeline->file, pool);
    struct reader reader = {builder, visit, context, .places = {OUTSIDE}, .line = 1};
    yajl_handle parser = kp_checked(yajl_alloc(&callbacks, NULL, &reader));
    /* The profiler writes names as it finds them, and some are not UTF-8. */
    yajl_config(parser, yajl_dont_validate_strings, 1);
    parse(&reader, &unpacker, parser);
    reader.may_be_trace |= builder->problem && reader.fields[KP_FIELD_SCHEMA];

    if (builder->problem)
        builder->problem = kp_format(pool, "line %s, column %s: %s", kp_number(pool, reader.line),
                                     kp_number(pool, KP_MAX(reader.offset - reader.line_offset, 1)),
                                     builder->problem);
    else if (!reader.has_events)
        kp_refuse(builder, "this JSON is no profiler trace: it has no traceEvents array");
    else if (!reader.stopped)
        visit(context, KP_JSON_HEADER, reader.fields);
    for (int field = 0; field < KP_FIELDS; field++)
        free(reader.buffers[field].text);
    yajl_free(parser);
    return reader.may_be_trace || unpacker.problem;
}
