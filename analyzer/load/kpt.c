#include "analyzer/load/kpt.h"

#include "analyzer/load/kpt_records.h"
#include "analyzer/load/read_ahead.h"
#include "analyzer/load/survey.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum {
    USUAL_CALL_BYTES = 4,  /* in the file */
    RECORDS_PER_RANGE = 8, /* of those held: a name of its own makes a range costly */
};

struct reading {
    struct kp_reader reader;
    struct kp_loader loader;
    struct kp_survey *survey; /* if the trace may turn out too long to hold */
    uint64_t offset;          /* of the latest batch's chunk */
};

/* On the first reading; past this, the survey decides. */
static size_t most_held(const struct kp_timeline *timeline)
{
    return timeline->record_limit / 4;
}

static bool read_batch(void *reader, struct kp_batch *batch)
{
    return kp_read_batch(reader, batch);
}

static bool use_batch(void *context, const struct kp_batch *batch)
{
    struct reading *reading = context;
    struct kp_timeline *timeline = reading->loader.timeline;
    size_t calls = timeline->calls.count, operations = timeline->operations.count;
    reading->offset = batch->offset;
    bool valid = kp_load_batch(&reading->loader, batch);
    if (!reading->survey)
        return valid;
    static const kp_stretches nowhere;
    if (timeline->ranges.count > most_held(timeline) / RECORDS_PER_RANGE)
        reading->loader.excerpts = &nowhere;
    if (batch->kind == KP_RECORD_CALL)
        kp_survey_calls(reading->survey, timeline, calls);
    else if (batch->kind == KP_RECORD_OPERATION)
        kp_survey_operations(reading->survey, timeline, operations);
    if (reading->survey->records > most_held(timeline)) {
        timeline->survey = reading->survey;
        timeline->calls.count = timeline->operations.count = timeline->overheads.count = 0;
        timeline->dependencies.count = timeline->untimed_operations = 0;
    }
    return valid;
}

static const char *refusal(struct kp_pool *pool, const struct kp_read_result *result)
{
    switch (result->status) {
    case KP_READ_EMPTY:
        return "the file is empty";
    case KP_READ_FOREIGN:
        return "not a kprobe trace";
    case KP_READ_NEWER:
        return kp_format(pool,
                         "the trace has format version %" PRIu32
                         " and this kprobe reads up to %d; upgrade kprobe",
                         result->version, KP_FORMAT_VERSION);
    case KP_READ_INVALID:
        return kp_format(pool,
                         "the trace breaks its format, or one of its limits, at byte %" PRIu64,
                         result->offset);
    case KP_READ_FAILED:
        return strerror(result->error);
    default:
        return NULL;
    }
}

static void warn_if_incomplete(struct kp_timeline *timeline, const struct kp_read_result *result)
{
    if (result->status == KP_READ_DAMAGED)
        kp_add_warning(timeline, timeline->complete ? "damaged" : "incomplete",
                       "the trace is %sdamaged from byte %" PRIu64
                       "; this covers what comes before",
                       timeline->complete ? "" : "incomplete: it is ", result->offset);
    else if (!timeline->complete)
        kp_add_warning(
            timeline, "incomplete", "the trace is incomplete: %s; this covers what it holds",
            result->status == KP_READ_CUT ? "the file is cut short"
                                          : "the process was killed or crashed, ran out of "
                                            "disk, or still runs");
}

const char *kp_load_kpt(struct kp_timeline *timeline, struct kp_kpt_tail *tail)
{
    FILE *file = fopen(timeline->file, "re");
    if (!file)
        return strerror(errno);
    struct reading reading = {.loader = {timeline}};
    struct stat status;
    if (timeline->record_limit && fstat(fileno(file), &status) == 0) {
        reading.survey = KP_NEW(&timeline->pool, struct kp_survey, 1);
        reading.loader.strings.may_pack = true;
        KP_RESERVE(timeline->calls,
                   KP_MIN((size_t)status.st_size / USUAL_CALL_BYTES, most_held(timeline)));
    }
    kp_reader_init(&reading.reader, file);
    kp_read_ahead(file, read_batch, &reading.reader, use_batch, &reading);
    struct kp_read_result result = reading.reader.result;
    if (reading.loader.invalid)
        result = (struct kp_read_result){KP_READ_INVALID, .offset = reading.offset};
    if (reading.survey)
        kp_finish_survey(reading.survey, result.chunks, &timeline->pool);
    kp_reader_deinit(&reading.reader);
    fclose(file);
    KP_SCRATCH(scratch);
    kp_hand_over_strings(&reading.loader.strings,
                         reading.loader.excerpts ? &timeline->pool : &scratch);
    kp_map_deinit(&reading.loader.range_names);
    kp_map_deinit(&reading.loader.device_numbers);
    kp_map_deinit(&reading.loader.shape_numbers);
    const char *problem = refusal(&timeline->pool, &result);
    if (problem)
        return problem;

    *tail =
        (struct kp_kpt_tail){result.status == KP_READ_WHOLE && result.chunks, result.chunks,
                             (uint32_t)reading.loader.strings.count, timeline->constructs.count};
    if (reading.loader.excerpts) {
        timeline->unread_ranges = KP_NEW(&timeline->pool, struct kp_unread_ranges, 1);
        *timeline->unread_ranges = (struct kp_unread_ranges){reading.loader.strings, result.chunks};
    }
    if (!timeline->survey)
        kp_reread_ranges(timeline, NULL);
    timeline->complete = reading.loader.ended;
    timeline->dropped = result.dropped;
    warn_if_incomplete(timeline, &result);
    kp_timeline_finish(timeline);
    kp_warn_of_failure(timeline, &reading.loader.failure);
    return NULL;
}
