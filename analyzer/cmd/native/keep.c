#include "analyzer/cmd/native/runs.h"
#include "trace/directories.h"
#include "trace/reader.h"
#include "trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* These records begin with their start. The switches stay, since a level outlasts its switch. */
static bool happens(enum kp_record_kind kind)
{
    return kind == KP_RECORD_CALL || kind == KP_RECORD_OPERATION || kind == KP_RECORD_OVERHEAD ||
           kind == KP_RECORD_RANGE || kind == KP_RECORD_DEPENDENCY || kind == KP_RECORD_SAMPLE ||
           kind == KP_RECORD_MIGRATION;
}

static size_t leave_out_earlier(const struct kp_batch *batch, uint64_t since)
{
    size_t size = kp_schemas[batch->kind].record_size, kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        uint64_t start;
        memcpy(&start, batch->records.data + i * size, sizeof start);
        if (start >= since)
            memmove(batch->records.data + kept++ * size, batch->records.data + i * size, size);
    }
    return kept;
}

int kp_copy_trace(const char *from, const char *to, uint64_t since)
{
    KP_SCRATCH(scratch);
    kp_make_parents(kp_format(&scratch, "%s", to));
    FILE *source = fopen(from, "re");
    int descriptor = source ? open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
    if (descriptor < 0) {
        int error = errno;
        if (source)
            fclose(source);
        return error;
    }
    struct kp_reader reader;
    struct kp_writer writer;
    struct kp_batch batch = {0};
    kp_reader_init(&reader, source);
    kp_writer_init(&writer, kp_descriptor_sink, &descriptor, 0);
    while (kp_read_batch(&reader, &batch))
        kp_writer_add(&writer, batch.kind, batch.records.data,
                      happens(batch.kind) ? leave_out_earlier(&batch, since) : batch.count);
    writer.dropped += reader.result.dropped;
    kp_writer_flush(&writer);
    int error = close(descriptor) == 0 || writer.error ? writer.error : errno;
    kp_writer_deinit(&writer);
    kp_reader_deinit(&reader);
    kp_bytes_deinit(&batch.records);
    fclose(source);
    return error;
}
