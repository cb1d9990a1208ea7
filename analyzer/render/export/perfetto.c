/* Perfetto's protobuf format: a Trace is a run of TracePackets. The enums hold the field numbers of
 * its published messages. */
#include "analyzer/render/export/export.h"

#include "analyzer/render/export/slices.h"
#include "analyzer/util/text.h"
#include "trace/bytes.h"

#include <string.h>

// clang-format off
enum { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES };
enum { TRACE_PACKET = 1 };
enum { PACKET_TIMESTAMP = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_INTERNED = 12,
       PACKET_FLAGS = 13, PACKET_TRACK = 60 };
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_PARENT = 5, TRACK_CHILD_ORDER = 11,
       TRACK_RANK = 12 };
enum { EXPLICIT_ORDER = 3 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { EVENT_CATEGORY = 3, EVENT_ANNOTATION = 4, EVENT_TYPE = 9, EVENT_NAME = 10, EVENT_TRACK = 11,
       EVENT_FLOW = 47, EVENT_TERMINATING_FLOW = 48 };
enum { SLICE_BEGIN = 1, SLICE_END = 2 };
enum { ANNOTATION_NAME = 1, ANNOTATION_NUMBER = 3, ANNOTATION_TEXT = 17 };
enum { INTERNED_CATEGORY = 1, INTERNED_NAME = 2, INTERNED_KEY = 3, INTERNED_TEXT = 29 };
enum { STRING_ID = 1, STRING_TEXT = 2 };
// clang-format on

struct perfetto {
    struct kp_viewer viewer;
    FILE *out;
    uint64_t group_track; /* of the latest process */
    bool has_begun;
    struct kp_map string_ids;
    struct kp_bytes frame, packet, interned, body, leaf; /* messages being built, outermost first */
};

static void put_number(struct kp_bytes *message, unsigned field, uint64_t value)
{
    kp_bytes_append_varint(message, field << 3 | WIRE_VARINT);
    kp_bytes_append_varint(message, value);
}

static void put_bytes(struct kp_bytes *message, unsigned field, const void *data, size_t size)
{
    kp_bytes_append_varint(message, field << 3 | WIRE_BYTES);
    kp_bytes_append_varint(message, size);
    kp_bytes_append(message, data, size);
}

static void put_text(struct kp_bytes *message, unsigned field, const char *text)
{
    KP_SCRATCH(scratch);
    text = kp_valid_utf8(&scratch, text);
    put_bytes(message, field, text, strlen(text));
}

/* Empties the inner message, which must not be empty. */
static void put_message(struct kp_bytes *message, unsigned field, struct kp_bytes *inner)
{
    put_bytes(message, field, kp_checked(inner->failed ? NULL : inner->data), inner->size);
    inner->size = 0;
}

static void write_packet(struct perfetto *perfetto, unsigned field)
{
    put_message(&perfetto->packet, field, &perfetto->body);
    if (perfetto->interned.size)
        put_message(&perfetto->packet, PACKET_INTERNED, &perfetto->interned);
    put_number(&perfetto->packet, PACKET_SEQUENCE, 1);
    put_number(&perfetto->packet, PACKET_FLAGS, perfetto->has_begun ? NEEDS_STATE : STATE_CLEARED);
    perfetto->has_begun = true;
    put_message(&perfetto->frame, TRACE_PACKET, &perfetto->packet);
    fwrite(kp_checked(perfetto->frame.failed ? NULL : perfetto->frame.data), 1,
           perfetto->frame.size, perfetto->out);
    perfetto->frame.size = 0;
}

/* Defines the string in the next packet, if it is new. `leaf` must not be in use. */
static uint32_t intern(struct perfetto *perfetto, unsigned table, const char *text)
{
    size_t known = perfetto->string_ids.count;
    uint32_t id = kp_map_number(&perfetto->string_ids, kp_mix_text(kp_mix(0, table), text));
    if (id > known) {
        put_number(&perfetto->leaf, STRING_ID, id);
        put_text(&perfetto->leaf, STRING_TEXT, text);
        put_message(&perfetto->interned, table, &perfetto->leaf);
    }
    return id;
}

/* Perfetto ignores the order of tracks directly under a process, so they go in a group. */
static void add_process(struct kp_viewer *viewer, uint32_t pid, const char *name)
{
    struct perfetto *perfetto = (struct perfetto *)viewer;
    uint32_t process_track = ++viewer->last_track;
    put_number(&perfetto->body, TRACK_UUID, process_track);
    put_number(&perfetto->leaf, PROCESS_PID, pid);
    put_text(&perfetto->leaf, PROCESS_NAME, name);
    put_message(&perfetto->body, TRACK_PROCESS, &perfetto->leaf);
    write_packet(perfetto, PACKET_TRACK);

    perfetto->group_track = ++viewer->last_track;
    put_number(&perfetto->body, TRACK_UUID, perfetto->group_track);
    put_number(&perfetto->body, TRACK_PARENT, process_track);
    put_number(&perfetto->body, TRACK_CHILD_ORDER, EXPLICIT_ORDER);
    put_text(&perfetto->body, TRACK_NAME, "timeline");
    write_packet(perfetto, PACKET_TRACK);
}

static void add_track(struct kp_viewer *viewer, uint32_t track, uint32_t rank, const char *name)
{
    struct perfetto *perfetto = (struct perfetto *)viewer;
    put_number(&perfetto->body, TRACK_UUID, track);
    put_number(&perfetto->body, TRACK_PARENT, perfetto->group_track);
    put_number(&perfetto->body, TRACK_RANK, rank);
    put_text(&perfetto->body, TRACK_NAME, name);
    write_packet(perfetto, PACKET_TRACK);
}

static void put_argument(struct perfetto *perfetto, const struct kp_argument *argument)
{
    char extent[40];
    const uint32_t *triple = argument->triple;
    if (triple)
        snprintf(extent, sizeof extent, "%u,%u,%u", triple[0], triple[1], triple[2]);
    const char *text = triple ? extent : argument->text;
    uint32_t key = intern(perfetto, INTERNED_KEY, argument->key);
    uint64_t value = text ? intern(perfetto, INTERNED_TEXT, text) : argument->number;
    put_number(&perfetto->leaf, ANNOTATION_NAME, key);
    put_number(&perfetto->leaf, text ? ANNOTATION_TEXT : ANNOTATION_NUMBER, value);
    put_message(&perfetto->body, EVENT_ANNOTATION, &perfetto->leaf);
}

static void write_event(struct perfetto *perfetto, unsigned type, uint32_t track, int64_t time)
{
    put_number(&perfetto->body, EVENT_TYPE, type);
    put_number(&perfetto->body, EVENT_TRACK, track);
    put_number(&perfetto->packet, PACKET_TIMESTAMP, (uint64_t)time);
    write_packet(perfetto, PACKET_EVENT);
}

static void add_slice(struct kp_viewer *viewer, uint32_t track, const struct kp_slice *slice)
{
    struct perfetto *perfetto = (struct perfetto *)viewer;
    struct kp_bytes *event = &perfetto->body;
    put_number(event, EVENT_CATEGORY, intern(perfetto, INTERNED_CATEGORY, slice->category));
    put_number(event, EVENT_NAME, intern(perfetto, INTERNED_NAME, slice->name));
    for (uint32_t i = 0; i < slice->argument_count; i++)
        put_argument(perfetto, &slice->arguments[i]);
    if (slice->arrow) {
        unsigned field = slice->ends_arrow ? EVENT_TERMINATING_FLOW : EVENT_FLOW;
        kp_bytes_append_varint(event, field << 3 | WIRE_FIXED64);
        kp_bytes_append(event, &slice->arrow, sizeof slice->arrow);
    }
    write_event(perfetto, SLICE_BEGIN, track, slice->start);
    write_event(perfetto, SLICE_END, track, slice->end);
}

static void *begin(const struct kp_format *format, const struct kp_page *page)
{
    (void)format;
    struct perfetto *perfetto = kp_checked(malloc(sizeof *perfetto));
    *perfetto = (struct perfetto){
        .viewer = {.add_process = add_process, .add_track = add_track, .add_slice = add_slice},
        .out = page->out,
    };
    return perfetto;
}

static void end(void *state)
{
    struct perfetto *perfetto = state;
    struct kp_bytes *messages[] = {&perfetto->frame, &perfetto->packet, &perfetto->interned,
                                   &perfetto->body, &perfetto->leaf};
    for (size_t i = 0; i < KP_COUNT(messages); i++)
        kp_bytes_deinit(messages[i]);
    kp_map_deinit(&perfetto->string_ids);
    kp_map_deinit(&perfetto->viewer.pids);
    free(perfetto);
}

const struct kp_format kp_perfetto_format = {
    .name = "perfetto", .begin = begin, .add = kp_show_process, .end = end};
