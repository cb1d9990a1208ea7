/* The second reading of a long trace. Operations reach the file long after their calls, so each
 * kind has a reader of its own, and no call need be held until the file gets to its operation. */
#include "analyzer/load/kpt.h"

#include "analyzer/load/kpt_records.h"
#include "analyzer/load/read_ahead.h"
#include "analyzer/load/survey.h"

#include <string.h>

struct lane {
    struct kp_reader reader;
    struct kp_batch next;
    uint64_t start; /* of that batch; UINT64_MAX after the last */
};

struct rereading {
    struct lane host, device; /* the decoder's own */
    struct kp_loader loader;
    size_t call_batches, operation_batches; /* that are yet to come */
    kp_batch_listener *added;
    void *context;
};

/* Each of these records begins with its start. A wild one must not hold up those behind it. */
static void advance(struct lane *lane)
{
    const struct kp_batch *next = &lane->next;
    if (!kp_read_batch(&lane->reader, &lane->next)) {
        lane->start = UINT64_MAX;
        return;
    }
    lane->start = next->count ? UINT64_MAX - 1 : 0;
    for (size_t row = 0; row < next->count; row += next->count / 8 + 1) {
        uint64_t start;
        memcpy(&start, next->records.data + row * kp_schemas[next->kind].record_size, sizeof start);
        lane->start = KP_MIN(lane->start, start);
    }
}

static bool open_lane(struct lane *lane, const struct kp_timeline *timeline, uint32_t kinds)
{
    FILE *file = fopen(timeline->file, "re");
    if (!file)
        return false;
    kp_reader_init(&lane->reader, file);
    lane->reader.kinds = kinds;
    lane->reader.most_chunks = timeline->survey->chunks; /* the file may have grown since */
    advance(lane);
    return true;
}

static void close_lane(struct lane *lane)
{
    if (lane->reader.file)
        fclose(lane->reader.file);
    kp_reader_deinit(&lane->reader);
    kp_bytes_deinit(&lane->next.records);
}

static bool read_earliest(void *context, struct kp_batch *batch)
{
    struct rereading *rereading = context;
    struct lane *lane =
        rereading->device.start < rereading->host.start ? &rereading->device : &rereading->host;
    if (lane->start == UINT64_MAX)
        return false;
    struct kp_batch used = *batch;
    *batch = lane->next;
    lane->next = used;
    advance(lane);
    return true;
}

/* Stops at anything that the first reading did not see. */
static bool use_batch(void *context, const struct kp_batch *batch)
{
    struct rereading *rereading = context;
    struct kp_timeline *timeline = rereading->loader.timeline;
    struct kp_timeline before = *timeline;
    size_t *left = batch->kind == KP_RECORD_CALL        ? &rereading->call_batches
                   : batch->kind == KP_RECORD_OPERATION ? &rereading->operation_batches
                                                        : &(size_t){1};
    if (!*left || !kp_load_batch(&rereading->loader, batch) ||
        timeline->threads.count != before.threads.count) {
        timeline->calls.count = before.calls.count;
        timeline->operations.count = before.operations.count;
        timeline->overheads.count = before.overheads.count;
        timeline->dependencies.count = before.dependencies.count;
        timeline->threads.count = before.threads.count;
        return false;
    }
    --*left;
    if (rereading->added)
        rereading->added(rereading->context, batch->kind);
    return true;
}

void kp_reread_kpt(struct kp_timeline *timeline, kp_batch_listener *added, void *context)
{
    struct rereading rereading = {
        .loader = {timeline},
        .call_batches = timeline->survey->call_marks.count - 1,
        .operation_batches = timeline->survey->operation_marks.count - 1,
        .added = added,
        .context = context,
    };
    if (open_lane(&rereading.host, timeline,
                  1 << KP_RECORD_CALL | 1 << KP_RECORD_OVERHEAD | 1 << KP_RECORD_DEPENDENCY) &&
        open_lane(&rereading.device, timeline, 1 << KP_RECORD_OPERATION))
        kp_read_ahead(rereading.host.reader.file, read_earliest, &rereading, use_batch, &rereading);
    close_lane(&rereading.host);
    close_lane(&rereading.device);
    if (rereading.call_batches || rereading.operation_batches)
        kp_add_warning(timeline, "damaged",
                       "the trace changed while it was read; this covers only a part of it");
}

static bool read_ranges(void *reader, struct kp_batch *batch)
{
    return kp_read_batch(reader, batch);
}

static bool use_ranges(void *context, const struct kp_batch *batch)
{
    struct kp_loader *loader = context;
    struct kp_timeline *timeline = loader->timeline;
    size_t ranges = timeline->ranges.count, threads = timeline->threads.count;
    if (kp_load_batch(loader, batch) && timeline->threads.count == threads)
        return true;
    timeline->ranges.count = ranges;
    timeline->threads.count = threads;
    loader->invalid = true;
    return false;
}

void kp_reread_ranges(struct kp_timeline *timeline, const kp_stretches *excerpts)
{
    const struct kp_unread_ranges *unread = timeline->unread_ranges;
    timeline->unread_ranges = NULL;
    FILE *file = unread ? fopen(timeline->file, "re") : NULL;
    if (!file)
        return;
    struct kp_loader loader = {timeline, unread->strings, .excerpts = excerpts};
    struct kp_reader reader;
    kp_reader_init(&reader, file);
    reader.kinds = 1 << KP_RECORD_RANGE;
    reader.most_chunks = unread->chunks;
    timeline->ranges.count = 0;
    kp_read_ahead(file, read_ranges, &reader, use_ranges, &loader);
    if (loader.invalid || reader.result.chunks != unread->chunks)
        kp_add_warning(timeline, "damaged",
                       "the trace changed while it was read; some of its ranges are missing");
    kp_hand_over_strings(&loader.strings, &timeline->pool);
    kp_map_deinit(&loader.range_names);
    kp_reader_deinit(&reader);
    fclose(file);
}
