#include "analyzer/model/timeline.h"

#include <string.h>

/* The driver takes an asynchronous pageable upload this small without waiting. */
enum {
    STAGING_BYTES = 65536
};

void kp_timeline_init(struct kp_timeline *timeline, const char *path)
{
    *timeline = (struct kp_timeline){0};
    timeline->path = timeline->file = kp_intern(timeline, path);
    KP_PUSH(timeline->functions, (struct kp_function){.name = ""});
    KP_PUSH(timeline->modules, (struct kp_module){.path = ""});
    KP_PUSH(timeline->frames, (struct kp_frame){0});
    KP_PUSH(timeline->shapes, (struct kp_shape){0});
    KP_PUSH(timeline->shape_of_id, 0);
    KP_PUSH(timeline->streams, (struct kp_stream_record){.kind = KP_STREAM_INDEPENDENT});
}

void kp_timeline_deinit(struct kp_timeline *timeline)
{
    void *arrays[] = {
        timeline->calls.items,       timeline->operations.items,   timeline->overheads.items,
        timeline->ranges.items,      timeline->threads.items,      timeline->devices.items,
        timeline->properties.items,  timeline->warnings.items,     timeline->positions.items,
        timeline->functions.items,   timeline->modules.items,      timeline->frames.items,
        timeline->shapes.items,      timeline->streams.items,      timeline->strings.items,
        timeline->switches.items,    timeline->dependencies.items, timeline->samples.items,
        timeline->migrations.items,  timeline->sources.items,      timeline->constructs.items,
        timeline->shape_of_id.items,
    };
    for (size_t i = 0; i < KP_COUNT(arrays); i++)
        free(arrays[i]);
    kp_map_deinit(&timeline->string_numbers);
    kp_map_deinit(&timeline->thread_numbers);
    kp_map_deinit(&timeline->construct_numbers);
    kp_map_deinit(&timeline->labelled_shapes);
    kp_pool_deinit(&timeline->pool);
}

const char *kp_intern(struct kp_timeline *timeline, const char *text)
{
    if (!text)
        return NULL;
    uint32_t number = kp_map_number(&timeline->string_numbers, kp_mix_text(0, text));
    if (number > timeline->strings.count)
        KP_PUSH(timeline->strings, kp_format(&timeline->pool, "%s", text));
    return timeline->strings.items[number - 1];
}

uint32_t kp_thread_index(struct kp_timeline *timeline, uint32_t system_id)
{
    uint32_t number = kp_map_number(&timeline->thread_numbers, system_id);
    if (number > timeline->threads.count)
        KP_PUSH(timeline->threads, system_id);
    return number - 1;
}

void kp_add_construct(struct kp_timeline *timeline, const struct kp_construct *construct)
{
    uint64_t key = kp_mix((uintptr_t)construct->file, construct->kind);
    key = kp_mix(key, (uint64_t)construct->line << 32 | construct->last);
    key = kp_mix(key, (uint64_t)construct->body << 32 | construct->next);
    size_t known = timeline->construct_numbers.count;
    if (kp_map_number(&timeline->construct_numbers, key) > known)
        KP_PUSH(timeline->constructs, *construct);
}

void kp_add_warning(struct kp_timeline *timeline, const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = kp_vformat(&timeline->pool, format, arguments);
    va_end(arguments);
    KP_PUSH(timeline->warnings, (struct kp_warning){kind, message});
}

const char *kp_property(const struct kp_timeline *timeline, const char *key)
{
    const char *value = NULL;
    KP_EACH (property, timeline->properties)
        if (strcmp(property->key, key) == 0)
            value = property->value;
    return value;
}

bool kp_runs_on_cpu(const struct kp_timeline *timeline)
{
    KP_EACH (device, timeline->devices)
        if (!device->is_cpu)
            return false;
    return timeline->devices.count;
}

bool kp_has_device_times(const struct kp_timeline *timeline)
{
    if (timeline->tool)
        return timeline->operations.count;
    const char *mode = kp_property(timeline, "mode");
    return mode && strcmp(mode, "host") != 0;
}

bool kp_blocks(const struct kp_call *call)
{
    if (call->category != KP_COPY)
        return kp_is_sync(call) || kp_waits_for_context(call) || call->flags & KP_BLOCKING;
    if (!(call->flags & (KP_FROM_HOST | KP_TO_HOST | KP_BLOCKING)))
        return false;
    return !(call->flags & KP_ASYNC) || (!(call->flags & KP_PINNED) &&
                                         (call->flags & KP_TO_HOST || call->bytes > STAGING_BYTES));
}

bool kp_is_communication(const struct kp_shape *shape)
{
    return shape->name && strstr(shape->name, "nccl");
}

uint32_t kp_first_call_from(const struct kp_timeline *timeline, int64_t time)
{
    size_t low = 0, high = timeline->calls.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (timeline->calls.items[middle].start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

size_t kp_first_sample_from(const struct kp_timeline *timeline, uint32_t thread, int64_t time)
{
    size_t low = 0, high = timeline->samples.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct kp_sample *sample = &timeline->samples.items[middle];
        if (sample->thread != thread ? sample->thread < thread : sample->time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t kp_submitter(const struct kp_timeline *timeline, const struct kp_operation *operation)
{
    if (operation->call != KP_NONE)
        return operation->release && operation->releaser != KP_NONE ? operation->releaser
                                                                    : operation->call;
    uint32_t next = kp_first_call_from(timeline, operation->start);
    return next ? next - 1 : 0;
}

struct kp_call_finder kp_call_finder(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    return (struct kp_call_finder){timeline, KP_NEW(pool, uint32_t, timeline->threads.count), 0};
}

uint32_t kp_last_call_before(struct kp_call_finder *finder, uint32_t thread, int64_t time)
{
    const struct kp_call *calls = finder->timeline->calls.items;
    for (; finder->next < finder->timeline->calls.count && calls[finder->next].start <= time;
         finder->next++)
        finder->last[calls[finder->next].thread] = finder->next + 1;
    return finder->last[thread] - 1;
}

int64_t kp_switching_time(const struct kp_timeline *timeline, struct kp_stretch time)
{
    const struct kp_switch *switches = timeline->switches.items;
    size_t first = 0;
    for (size_t end = timeline->switches.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (switches[middle].end <= time.start)
            first = middle + 1;
        else
            end = middle;
    }
    int64_t total = 0;
    for (size_t i = first; i < timeline->switches.count && switches[i].start < time.end; i++)
        total +=
            KP_MAX(KP_MIN(switches[i].end, time.end) - KP_MAX(switches[i].start, time.start), 0);
    return KP_MIN(total, KP_MAX(time.end - time.start, 0));
}

static void leave_out(const struct kp_timeline *timeline, bool *left_out, uint32_t thread,
                      struct kp_stretch time)
{
    for (size_t at = kp_first_sample_from(timeline, thread, time.start),
                end = kp_first_sample_from(timeline, thread, time.end);
         at < end && !left_out[at]; at++)
        left_out[at] = true;
}

const bool *kp_find_own_samples(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    bool *own = KP_NEW(pool, bool, timeline->samples.count);
    KP_EACH (span, timeline->overheads)
        if (span->kind == KP_OVERHEAD_PROBE && !timeline->tool)
            leave_out(timeline, own, span->thread, (struct kp_stretch){span->start, span->end});
    KP_EACH (change, timeline->switches)
        leave_out(timeline, own, change->thread, (struct kp_stretch){change->start, change->end});
    return own;
}
