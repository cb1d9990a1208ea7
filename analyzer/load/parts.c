#include "analyzer/load/parts.h"

#include "analyzer/load/kpt.h"
#include "analyzer/load/survey.h"

#include <string.h>

enum {
    PART_RECORDS = 1 << 15,
    CONTEXT_CALLS = 1 << 10, /* on each side, so that no scalar access is cut in two */
    /* A writer whose records lag further than this loses their pairing, and not our memory. */
    MOST_WAITING_RECORDS = 1 << 22,
    LONG_OVERHEAD_NS = 200000, /* is kept wherever it lies, since it could pass for a stall */
};

struct stream {
    struct kp_timeline *timeline;
    kp_part_visitor *visit;
    void *context;
    size_t batches, next_attempt;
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
static struct kp_part find_part(const struct stream *stream, const struct kp_watermark *mark)
{
    const struct kp_timeline *timeline = stream->timeline;
    const struct kp_call *calls = timeline->calls.items;
    struct kp_part part = {stream->first, stream->first, mark->call_correlation - 1,
                           mark->operation_start};
    while (part.end < timeline->calls.count && calls[part.end].start < mark->call_end &&
           (calls[part.end].correlation < mark->operation_correlation ||
            mark->operation_correlation == UINT32_MAX))
        part.end++;
    if (part.end < timeline->calls.count || mark->call_end != INT64_MAX)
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

static void release(struct stream *stream, const struct kp_watermark *mark)
{
    struct kp_timeline *timeline = stream->timeline;
    keep_overheads(stream);
    keep_dependencies(stream);
    make_way_for_late_calls(stream);
    kp_timeline_finish(timeline);
    struct kp_part part = find_part(stream, mark);
    stream->visit(stream->context, &part);
    keep_excerpts(stream, &part);

    stream->first = KP_MIN(part.end, CONTEXT_CALLS);
    drop_records(timeline, part.end - stream->first, &part);
    /* Waiting records are sorted and joined again, so at least as many new ones come first. */
    stream->next_attempt = 2 * (timeline->calls.count + timeline->operations.count) + PART_RECORDS;
}

/* The file may have grown since the survey, which is where this reading ends too. */
static bool take_batch(void *context)
{
    struct stream *stream = context;
    const struct kp_timeline *timeline = stream->timeline;
    const struct kp_survey *survey = timeline->survey;
    const struct kp_watermark *last = &survey->watermarks.items[survey->watermarks.count - 1];
    const struct kp_watermark *mark = &survey->watermarks.items[++stream->batches];
    size_t records = timeline->calls.count + timeline->operations.count;
    if (mark == last || records >= MOST_WAITING_RECORDS)
        release(stream, last);
    else if (records >= stream->next_attempt)
        release(stream, mark);
    return mark != last;
}

void kp_visit_parts(struct kp_timeline *timeline, const char *range, kp_part_visitor *visit,
                    void *context)
{
    if (!timeline->survey) {
        visit(context,
              &(struct kp_part){0, (uint32_t)timeline->calls.count, UINT32_MAX, INT64_MAX});
        return;
    }
    KP_SCRATCH(scratch);
    struct stream stream = {timeline, visit, context, .next_attempt = PART_RECORDS,
                            .excerpts = kp_choose_excerpts(timeline, range, &scratch)};
    kp_reread_kpt(timeline, take_batch, &stream);
    if (stream.batches + 1 < timeline->survey->watermarks.count)
        kp_add_warning(timeline, "damaged",
                       "the trace changed while it was read; this covers only a part of it");

    free(timeline->calls.items);
    free(timeline->operations.items);
    timeline->calls = stream.kept.calls;
    timeline->operations = stream.kept.operations;
    kp_timeline_finish(timeline);
}
