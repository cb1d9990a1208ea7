#include "analyzer/load/cut.h"

#include "trace/reader.h"
#include "trace/writer.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>

/* Their records begin with a time. */
static const bool is_event[KP_RECORD_KINDS] = {
    [KP_RECORD_CALL] = true,   [KP_RECORD_OPERATION] = true, [KP_RECORD_OVERHEAD] = true,
    [KP_RECORD_RANGE] = true,  [KP_RECORD_SWITCH] = true,    [KP_RECORD_DEPENDENCY] = true,
    [KP_RECORD_SAMPLE] = true, [KP_RECORD_MIGRATION] = true, [KP_RECORD_END] = true,
};

struct cutter {
    uint64_t from, to;
    bool has_begun;
    struct kp_switch_record opening; /* the last switch before the stretch */
    struct kp_writer writer;
};

static void copy_events(struct cutter *cutter, struct kp_batch *batch)
{
    size_t size = kp_schemas[batch->kind].record_size, kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const uint8_t *record = batch->records.data + i * size;
        uint64_t start;
        memcpy(&start, record, sizeof start);
        cutter->has_begun |= start >= cutter->from;
        if (batch->kind == KP_RECORD_SWITCH && start < cutter->from)
            memcpy(&cutter->opening, record, size);
        /* An operation that the device gave no time is known only by its place in the file. */
        if (start ? start >= cutter->from && start <= cutter->to : cutter->has_begun)
            memmove(batch->records.data + kept++ * size, record, size);
    }
    if (kept && batch->kind != KP_RECORD_END)
        kp_writer_add(&cutter->writer, batch->kind, batch->records.data, kept);
}

int kp_cut_recording(FILE *recording, uint64_t from, uint64_t to, int output)
{
    struct cutter cutter = {from, to, .opening.level = KP_LEVELS};
    struct kp_reader reader;
    struct kp_batch batch = {0};
    kp_reader_init(&reader, recording);
    kp_writer_init(&cutter.writer, kp_descriptor_sink, &output, 0);
    uint64_t dropped_before = 0;
    while (kp_read_batch(&reader, &batch)) {
        if (is_event[batch.kind])
            copy_events(&cutter, &batch);
        else
            kp_writer_add(&cutter.writer, batch.kind, batch.records.data, batch.count);
        dropped_before = cutter.has_begun ? dropped_before : reader.result.dropped;
    }
    cutter.opening.start = from;
    cutter.opening.duration = 0;
    if (cutter.opening.level != KP_LEVELS)
        kp_writer_add(&cutter.writer, KP_RECORD_SWITCH, &cutter.opening, 1);
    cutter.writer.dropped += reader.result.dropped - dropped_before;
    kp_writer_add(&cutter.writer, KP_RECORD_END, &(struct kp_end_record){to}, 1);
    kp_writer_flush(&cutter.writer);

    /* The recorder may be in the middle of a later chunk. */
    int error = reader.result.status > KP_READ_CUT ? EBADMSG : cutter.writer.error;
    kp_bytes_deinit(&batch.records);
    kp_reader_deinit(&reader);
    kp_writer_deinit(&cutter.writer);
    return error;
}
