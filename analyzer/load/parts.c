#include "analyzer/load/parts.h"

#include "analyzer/load/kpt.h"
#include "analyzer/load/survey.h"

#include <string.h>

enum {
    PART_RECORDS = 1 << 14,  /* with those that wait, they should stay in the cache */
    CONTEXT_CALLS = 1 << 10, /* on each side, so that no scalar access is cut in two */
    /* A writer whose records lag further than this loses their pairing, and not our memory. */
    MOST_WAITING_RECORDS = 1 << 22,
    LONG_OVERHEAD_NS = 200000, /* is kept wherever it lies, since it could pass for a stall */
};

struct stream {
    struct kp_timeline *timeline;
    kp_part_visitor *visit;
    void *context;
    const struct kp_watermark *call_mark, *operation_mark; /* of what is yet to be read */
    size_t next_attempt;
    uint32_t first; /* the timeline's calls before this were in an earlier part */

    kp_stretches excerpts;
    struct kp_timeline kept; /* only its calls and operations */
    bool skipping;
    size_t overheads_kept, dependencies_kept;
};

static bool is_in_excerpt(const struct stream *stream, int64_t time)
{
    KP_EACH (excerpt, stream->excerpts)
        if (time < excerpt->end)
            return time >= excerpt->start;
    return false;
}

static void keep_overheads(struct stream *stream)
{
    struct kp_timeline *timeline = stream->timeline;
    struct kp_span *overheads = timeline->overheads.items;
    for (size_t i = stream->overheads_kept; i < timeline->overheads.count; i++)
        if (is_in_excerpt(stream, overheads[i].start) ||
            (overheads[i].kind == KP_OVERHEAD_PROBE &&
             overheads[i].end - overheads[i].start >= LONG_OVERHEAD_NS))
            overheads[stream->overheads_kept++] = overheads[i];
    timeline->overheads.count = stream->overheads_kept;
}

static void keep_dependencies(struct stream *stream)
{
    struct kp_timeline *timeline = stream->timeline;
    struct kp_dependency *dependencies = timeline->dependencies.items;
    for (size_t i = stream->dependencies_kept; i < timeline->dependencies.count; i++)
        if (is_in_excerpt(stream, dependencies[i].start))
            dependencies[stream->dependencies_kept++] = dependencies[i];
    timeline->dependencies.count = stream->dependencies_kept;
}

static void keep_excerpts(struct stream *stream, const struct kp_part *part)
{
    const struct kp_timeline *timeline = stream->timeline;
    const struct kp_stretch *excerpt = stream->excerpts.items;
    const struct kp_stretch *last = excerpt + stream->excerpts.count - 1;
    for (uint32_t i = part->first; i < part->end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        while (excerpt < last && call->start >= excerpt->end)
            excerpt++;
        bool wanted = call->start >= excerpt->start && call->start < excerpt->end;
        if (wanted) {
            KP_PUSH(stream->kept.calls, *call)->resumes |= stream->skipping;
            KP_EACH_OPERATION (at, timeline, call)
                KP_PUSH(stream->kept.operations, timeline->operations.items[at]);
        }
        stream->skipping = !wanted;
    }
    KP_EACH (operation, timeline->operations)
        if (operation->call == KP_NONE && kp_part_has(part, operation) &&
            is_in_excerpt(stream, operation->start))
            KP_PUSH(stream->kept.operations, *operation);
}

/* The calls that nothing later in the file can precede or belong to, less those needed as context.
 */
static struct kp_part find_part(const struct stream *stream, struct kp_watermark later_calls,
                                struct kp_watermark later_operations)
{
    const struct kp_timeline *timeline = stream->timeline;
    const struct kp_call *calls = timeline->calls.items;
    struct kp_part part = {stream->first, stream->first, later_calls.correlation - 1,
                           later_operations.time};
    while (part.end < timeline->calls.count && calls[part.end].start < later_calls.time &&
           (calls[part.end].correlation < later_operations.correlation ||
            later_operations.correlation == UINT32_MAX))
        part.end++;
    if (part.end < timeline->calls.count || later_calls.time != INT64_MAX)
        part.end -= KP_MIN(part.end - part.first, CONTEXT_CALLS);
    else
        part.last_unmatched = UINT32_MAX;
    KP_EACH (operation, timeline->operations)
        if (!kp_part_has(&part, operation) && operation->call >= part.first) {
            part.horizon = KP_MIN(part.horizon, operation->start);
            break;
        }
    return part;
}

/* Drops the calls before `end`, their operations, and the part's operations that have no call. */
static void drop_records(struct kp_timeline *timeline, uint32_t end, const struct kp_part *part)
{
    size_t kept = 0;
    KP_EACH (operation, timeline->operations)
        if (operation->call == KP_NONE ? !part || !kp_part_has(part, operation)
                                       : operation->call >= end) {
            operation->call -= operation->call == KP_NONE ? 0 : end;
            timeline->operations.items[kept++] = *operation;
        }
    timeline->operations.count = kept;
    timeline->calls.count -= end;
    if (end)
        memmove(timeline->calls.items, timeline->calls.items + end,
                timeline->calls.count * sizeof *timeline->calls.items);
}

/* A call is written when it returns, so one that blocked for long would sort into the context. */
static void make_way_for_late_calls(struct stream *stream)
{
    struct kp_timeline *timeline = stream->timeline;
    for (size_t i = stream->first; stream->first && i < timeline->calls.count; i++)
        if (timeline->calls.items[i].start < timeline->calls.items[stream->first - 1].start) {
            drop_records(timeline, stream->first, NULL);
            stream->first = 0;
        }
}

static void release(struct stream *stream, bool all)
{
    struct kp_timeline *timeline = stream->timeline;
    keep_overheads(stream);
    keep_dependencies(stream);
    make_way_for_late_calls(stream);
    kp_join_operations(timeline);
    struct kp_part part = all ? find_part(stream, kp_nothing_follows, kp_nothing_follows)
                              : find_part(stream, *stream->call_mark, *stream->operation_mark);
    stream->visit(stream->context, &part);
    keep_excerpts(stream, &part);

    stream->first = KP_MIN(part.end, CONTEXT_CALLS);
    drop_records(timeline, part.end - stream->first, &part);
    /* Waiting records are sorted and joined again, so at least as many new ones come first. */
    stream->next_attempt = 2 * (timeline->calls.count + timeline->operations.count) + PART_RECORDS;
}

static void take_batch(void *context, enum kp_record_kind kind)
{
    struct stream *stream = context;
    stream->call_mark += kind == KP_RECORD_CALL;
    stream->operation_mark += kind == KP_RECORD_OPERATION;
    size_t records = stream->timeline->calls.count + stream->timeline->operations.count;
    if (records >= KP_MIN(stream->next_attempt, MOST_WAITING_RECORDS))
        release(stream, records >= MOST_WAITING_RECORDS);
}

static void stream_parts(struct kp_timeline *timeline, const struct kp_focus *focus, bool steady,
                         kp_part_visitor *visit, void *context)
{
    KP_SCRATCH(scratch);
    struct stream stream = {timeline,
                            visit,
                            context,
                            timeline->survey->call_marks.items,
                            timeline->survey->operation_marks.items,
                            PART_RECORDS,
                            .excerpts = kp_choose_excerpts(timeline, focus, steady, &scratch)};
    size_t records = kp_records_in(&stream.excerpts, timeline->survey);
    KP_RESERVE(stream.kept.calls, records);
    KP_RESERVE(stream.kept.operations, records / 2);
    kp_reread_kpt(timeline, take_batch, &stream);
    release(&stream, true);
    kp_reread_ranges(timeline, &stream.excerpts);

    free(timeline->calls.items);
    free(timeline->operations.items);
    timeline->calls = stream.kept.calls;
    timeline->operations = stream.kept.operations;
    kp_timeline_finish(timeline);
}

void kp_visit_parts(struct kp_timeline *timeline, const struct kp_focus *focus,
                    kp_part_visitor *visit, void *context)
{
    const struct kp_survey *survey = timeline->survey;
    bool steady = survey && focus->sparing && !focus->range && kp_is_steady(survey, focus);
    if (steady || (survey && survey->records > timeline->record_limit)) {
        stream_parts(timeline, focus, steady, visit, context);
        return;
    }
    if (survey) {
        kp_reread_kpt(timeline, NULL, NULL);
        kp_reread_ranges(timeline, NULL);
        timeline->survey = NULL;
        kp_timeline_finish(timeline);
    }
    visit(context, &(struct kp_part){0, (uint32_t)timeline->calls.count, UINT32_MAX, INT64_MAX});
}
