/* Gives each wait its stream and event.
 *
 * Profilers note these only if asked to. What they left out is inferred: a wait was for the work
 * that ended last before it did. Such an edge always fits the recording, so the worst that a wrong
 * one does is to make a prediction cautious.
 */
#include "analyzer/load/import/builder.h"

enum {
    LOOK_BACK = 256, /* streams, or records of events */
    SKEW_NS = 10000,
};

struct stream {
    int64_t done; /* when the work submitted so far ends */
    uint32_t last_submission;
};

struct record {
    int64_t done;
    uint32_t call;
};

struct resolver {
    struct kp_timeline *timeline;
    int64_t skew;
    struct stream *streams;
    uint32_t *stream_of_thread; /* the one that it last submitted to */
    uint32_t latest_stream;     /* likewise, for any thread */
    struct kp_map recorded_events;
    KP_ARRAY(struct record) records;
    KP_ARRAY(uint32_t) open_waits; /* stream waits that lack their stream or event */
};

static void apply_notes(const struct kp_builder *builder)
{
    KP_SCRATCH_MAP(notes);
    for (uint32_t i = 0; i < builder->call_notes.count; i++)
        kp_map_put(&notes, builder->call_notes.items[i].correlation, i + 1);
    KP_EACH (call, builder->timeline->calls) {
        uint32_t number = call->correlation ? kp_map_get(&notes, call->correlation) : 0;
        if (!number || call->category == KP_LAUNCH)
            continue;
        const struct kp_call_note *note = &builder->call_notes.items[number - 1];
        call->stream = call->stream ? call->stream : note->stream;
        call->object = call->object ? call->object : note->object;
    }
}

static uint32_t guess_stream(const struct resolver *resolver, const struct kp_call *wait)
{
    uint32_t best = resolver->stream_of_thread[wait->thread];
    int64_t latest = wait->start;
    for (uint32_t i = 1; i < KP_MIN(resolver->timeline->streams.count, LOOK_BACK); i++)
        if (resolver->streams[i].done > latest &&
            resolver->streams[i].done <= wait->end + resolver->skew) {
            best = i;
            latest = resolver->streams[i].done;
        }
    return best;
}

/* The event, recorded before the wait on some other stream, that came last by `time`. */
static uint64_t guess_event(const struct resolver *resolver, uint32_t wait, uint32_t stream,
                            int64_t time)
{
    const struct kp_call *calls = resolver->timeline->calls.items;
    const struct record *best = NULL;
    size_t count = resolver->records.count;
    for (size_t i = count; i-- && count - i <= LOOK_BACK;) {
        const struct record *record = &resolver->records.items[i];
        if (record->call < wait && calls[record->call].stream != stream && record->done <= time &&
            (!best || record->done > best->done))
            best = record;
    }
    return best ? calls[best->call].object : 0;
}

static void add_record(struct resolver *resolver, uint32_t index, struct kp_call *call)
{
    if (!call->stream)
        call->stream = resolver->stream_of_thread[call->thread];
    if (!call->object)
        call->object = (uint64_t)1 << 63 | index;
    kp_map_put(&resolver->recorded_events, call->object, 1);
    struct record record = {resolver->streams[call->stream].done, index};
    size_t count = resolver->records.count;
    if (!count || resolver->records.items[count - 1].done != record.done)
        KP_PUSH(resolver->records, record);
}

/* A stream wait shows only in the start of the next work on its stream. */
static void add_submission(struct resolver *resolver, uint32_t index, const struct kp_call *call)
{
    const struct kp_timeline *timeline = resolver->timeline;
    struct stream *stream = &resolver->streams[call->stream];
    if (resolver->open_waits.count) {
        uint32_t open = resolver->open_waits.items[resolver->open_waits.count - 1];
        struct kp_call *wait = &timeline->calls.items[open];
        if (open >= stream->last_submission && (!wait->stream || wait->stream == call->stream)) {
            wait->stream = call->stream;
            wait->object = guess_event(resolver, open, call->stream,
                                       timeline->operations.items[call->operation].start);
            resolver->open_waits.count--;
        }
    }
    KP_EACH_OPERATION (at, timeline, call)
        stream->done = KP_MAX(stream->done, timeline->operations.items[at].end);
    stream->last_submission = index;
    resolver->latest_stream = resolver->stream_of_thread[call->thread] = call->stream;
}

static void resolve(struct resolver *resolver, uint32_t index, struct kp_call *call)
{
    bool knows_event = call->object && kp_map_get(&resolver->recorded_events, call->object);
    if (call->operation != KP_NONE) {
        add_submission(resolver, index, call);
    } else if (call->category == KP_EVENT_RECORD) {
        add_record(resolver, index, call);
    } else if (call->category == KP_STREAM_WAIT) {
        if (!knows_event)
            KP_PUSH(resolver->open_waits, index);
    } else if (call->category == KP_SYNC_EVENT || call->category == KP_POLL_EVENT) {
        if (!knows_event)
            call->object = guess_event(resolver, index, KP_NONE, call->end + resolver->skew);
    } else if (!call->stream && (kp_blocks(call) || kp_is_poll(call))) {
        call->stream = guess_stream(resolver, call);
    } else if (call->category == KP_HOST_FUNCTION) {
        call->stream = resolver->latest_stream;
    } else if (kp_submits(call)) {
        call->stream = resolver->stream_of_thread[call->thread];
    }
}

void kp_resolve_waits(struct kp_builder *builder)
{
    KP_SCRATCH(scratch);
    struct kp_timeline *timeline = builder->timeline;
    apply_notes(builder);
    struct resolver resolver = {
        .timeline = timeline,
        .skew = KP_MIN(2 * timeline->skew, SKEW_NS),
        .streams = KP_NEW(&scratch, struct stream, timeline->streams.count),
        .stream_of_thread = KP_NEW(&scratch, uint32_t, timeline->threads.count),
    };
    for (uint32_t i = 0; i < timeline->calls.count; i++)
        if (kp_took_effect(&timeline->calls.items[i]))
            resolve(&resolver, i, &timeline->calls.items[i]);
    kp_map_deinit(&resolver.recorded_events);
    free(resolver.records.items);
    free(resolver.open_waits.items);
}
