/* Puts a loader's records in order, joins operations to their calls, and leaves out secrets and
 * the device times that cannot be right. */
#include "analyzer/model/timeline.h"

#include "analyzer/model/cells.h"
#include "trace/secrets.h"

#include <string.h>

enum {
    /* Clocks disagree by microseconds. An operation this far ahead of its call is corrupt. */
    IMPOSSIBLE_SKEW_NS = 1000 * 1000,
    /* So is one that outlasts by this much the synchronise that waited for it. */
    IMPOSSIBLE_OVERRUN_NS = 50 * 1000,
};

static int compare_calls(const void *left, const void *right)
{
    const struct kp_call *a = left, *b = right;
    return KP_ORDER(a->start, b->start);
}

static int compare_operations(const void *left, const void *right)
{
    const struct kp_operation *a = left, *b = right;
    return a->start != b->start ? KP_ORDER(a->start, b->start)
                                : KP_ORDER(a->correlation, b->correlation);
}

static int compare_spans(const void *left, const void *right)
{
    const struct kp_span *a = left, *b = right;
    return a->start != b->start ? KP_ORDER(a->start, b->start) : KP_ORDER(b->end, a->end);
}

static int compare_switches(const void *left, const void *right)
{
    const struct kp_switch *a = left, *b = right;
    return a->start != b->start ? KP_ORDER(a->start, b->start) : KP_ORDER(b->end, a->end);
}

static int compare_dependencies(const void *left, const void *right)
{
    const struct kp_dependency *a = left, *b = right;
    return KP_ORDER(a->start, b->start);
}

static int compare_samples(const void *left, const void *right)
{
    const struct kp_sample *a = left, *b = right;
    return a->thread != b->thread ? KP_ORDER(a->thread, b->thread) : KP_ORDER(a->time, b->time);
}

static int compare_migrations(const void *left, const void *right)
{
    const struct kp_migration *a = left, *b = right;
    return KP_ORDER(a->start, b->start);
}

/* A call that overlaps another thread's switch gets the lower of the two levels. */
static void assign_levels(struct kp_timeline *timeline)
{
    const struct kp_switch *switches = timeline->switches.items;
    uint32_t level = kp_has_device_times(timeline) ? KP_LEVEL_NODES : KP_LEVEL_CALLS;
    size_t next = 0;
    KP_EACH (call, timeline->calls) {
        for (; next < timeline->switches.count && switches[next].end <= call->start; next++) {
            call->resumes |= level == KP_LEVEL_PAUSED && call != timeline->calls.items;
            level = switches[next].level;
        }
        call->in_scheduled_window = next && switches[next - 1].scheduled;
        bool overlaps = next < timeline->switches.count && switches[next].start < call->end &&
                        switches[next].thread != call->thread;
        call->level = (uint8_t)(overlaps ? KP_MIN(level, switches[next].level) : level);
    }
}

/* Correlation ids mostly count up, and consecutive ones get consecutive chains. */
static size_t chain_of(uint32_t correlation, size_t chains)
{
    return (correlation + (correlation >> 12) * 0x9e3779b1) & (chains - 1);
}

static uint32_t call_with(const struct kp_call *calls, const uint32_t *heads, size_t chains,
                          uint32_t correlation)
{
    uint32_t at = heads[chain_of(correlation, chains)] - 1;
    while (at != KP_NONE && calls[at].correlation != correlation)
        at = calls[at].operation;
    return at;
}

/* Meanwhile, each call's `operation` is the next call in its chain. */
static void find_calls(struct kp_timeline *timeline)
{
    KP_SCRATCH(scratch);
    struct kp_call *calls = timeline->calls.items;
    size_t chains = 1;
    while (chains < timeline->calls.count)
        chains *= 2;
    uint32_t *heads = KP_NEW(&scratch, uint32_t, chains);
    for (uint32_t i = 0; i < timeline->calls.count; i++)
        if (calls[i].correlation) {
            uint32_t *head = &heads[chain_of(calls[i].correlation, chains)];
            calls[i].operation = *head - 1;
            *head = i + 1;
        }
    KP_EACH (operation, timeline->operations) {
        operation->call = call_with(calls, heads, chains, operation->correlation);
        uint32_t releaser =
            operation->release ? call_with(calls, heads, chains, operation->release) : KP_NONE;
        operation->releaser = releaser > operation->call ? releaser : KP_NONE;
    }
}

/* For each call, by when a later synchronise shows its work to have ended; 0 if none does. */
static const int64_t *find_deadlines(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    int64_t *deadlines = KP_NEW(pool, int64_t, timeline->calls.count);
    const struct kp_stream_record *streams = timeline->streams.items;
    const struct kp_call **of_stream =
        KP_NEW(pool, const struct kp_call *, timeline->streams.count);
    const struct kp_call *of_device = NULL;
    for (size_t i = timeline->calls.count; i--;) {
        const struct kp_call *call = &timeline->calls.items[i], *sync = of_stream[call->stream];
        if (of_device && streams[of_device->stream].context == streams[call->stream].context &&
            (!sync || of_device->end < sync->end))
            sync = of_device;
        if (sync && sync->start >= call->end)
            deadlines[i] = sync->end + IMPOSSIBLE_OVERRUN_NS;
        if (call->category == KP_SYNC_STREAM && kp_took_effect(call))
            of_stream[call->stream] = call;
        else if (call->category == KP_SYNC_DEVICE && kp_took_effect(call))
            of_device = call;
    }
    return deadlines;
}

static void keep_possible_operations(struct kp_timeline *timeline)
{
    KP_SCRATCH(scratch);
    /* Switching the timing on and off can spoil the records near the switch. */
    const int64_t *deadlines = timeline->windowed ? find_deadlines(timeline, &scratch) : NULL;
    struct kp_operation *kept = timeline->operations.items;
    KP_EACH (operation, timeline->operations) {
        if (operation->call != KP_NONE) {
            const struct kp_call *call = &timeline->calls.items[operation->call];
            int64_t early = call->start - operation->start;
            int64_t deadline = deadlines ? deadlines[kp_submitter(timeline, operation)] : 0;
            if (kp_is_between_windows(call) && operation->kind != KP_OPERATION_GRAPH)
                continue;
            if (early > IMPOSSIBLE_SKEW_NS || (deadline && operation->end > deadline)) {
                timeline->untimed_operations++;
                continue;
            }
            timeline->skew = KP_MAX(timeline->skew, early);
        }
        if (kept++ != operation)
            kept[-1] = *operation;
    }
    timeline->operations.count = (size_t)(kept - timeline->operations.items);
}

/* A compiled language's frames are read as an interpreted one's are. */
static void split_stack(const struct kp_timeline *timeline, uint32_t *interpreted, uint32_t *native)
{
    uint32_t outer = timeline->frames.items[*native].outer;
    *interpreted = outer ? outer : *interpreted;
    *native = outer == *native ? 0 : *native;
}

static uint32_t labelled(struct kp_timeline *timeline, uint32_t shape, const char *label)
{
    struct kp_shape renamed = timeline->shapes.items[shape];
    if (!label || renamed.name == label)
        return shape;
    uint64_t key = kp_mix((uintptr_t)label, shape);
    if (!kp_map_get(&timeline->labelled_shapes, key)) {
        kp_map_put(&timeline->labelled_shapes, key, (uint32_t)timeline->shapes.count);
        renamed.name = label;
        KP_PUSH(timeline->shapes, renamed);
    }
    return kp_map_get(&timeline->labelled_shapes, key);
}

/* A kernel goes by its label, since its symbol is that of a template that many share. */
static void label_kernels(struct kp_timeline *timeline)
{
    KP_EACH (call, timeline->calls) {
        if (call->category != KP_LAUNCH)
            continue;
        const char *label = kp_label_of(timeline, call);
        call->object = labelled(timeline, (uint32_t)call->object, label);
        KP_EACH_OPERATION (at, timeline, call)
            timeline->operations.items[at].shape =
                labelled(timeline, timeline->operations.items[at].shape, label);
    }
}

void kp_join_operations(struct kp_timeline *timeline)
{
    for (size_t i = 0; timeline->has_mixed_stacks && i < timeline->calls.count; i++)
        split_stack(timeline, &timeline->calls.items[i].python_stack,
                    &timeline->calls.items[i].native_stack);
    KP_SORT(timeline->calls, compare_calls);
    KP_SORT(timeline->operations, compare_operations);
    assign_levels(timeline);
    if (timeline->operations.count) {
        find_calls(timeline);
        keep_possible_operations(timeline);
    }

    KP_EACH (call, timeline->calls)
        call->operation = KP_NONE;
    for (size_t i = timeline->operations.count; i--;) {
        struct kp_operation *operation = &timeline->operations.items[i];
        operation->next = KP_NONE;
        if (operation->call != KP_NONE) {
            operation->next = timeline->calls.items[operation->call].operation;
            timeline->calls.items[operation->call].operation = (uint32_t)i;
        }
    }
    if (timeline->has_labels)
        label_kernels(timeline);
}

/* Other tools, and kprobe's first release, record the command line as it is. */
static void mask_arguments(struct kp_timeline *timeline)
{
    const char *previous = "";
    KP_EACH (property, timeline->properties)
        if (strcmp(property->key, "argument") == 0) {
            char *masked = kp_checked(kp_mask_secrets(previous, property->value));
            previous = property->value;
            property->value = kp_intern(timeline, masked);
            free(masked);
        }
}

void kp_timeline_finish(struct kp_timeline *timeline)
{
    mask_arguments(timeline);
    if (!timeline->cell_lines.count)
        kp_name_cells(timeline);
    KP_SORT(timeline->overheads, compare_spans);
    KP_SORT(timeline->ranges, compare_spans);
    KP_SORT(timeline->switches, compare_switches);
    KP_SORT(timeline->dependencies, compare_dependencies);
    KP_SORT(timeline->samples, compare_samples);
    KP_EACH (sample, timeline->samples)
        split_stack(timeline, &sample->python_stack, &sample->native_stack);
    KP_SORT(timeline->migrations, compare_migrations);
    KP_EACH (change, timeline->switches)
        timeline->windowed |= change->level == KP_LEVEL_RESTING || change->level == KP_LEVEL_TIMED;
    kp_join_operations(timeline);
}
