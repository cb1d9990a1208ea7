#include "analyzer/load/kpt_records.h"

#include <string.h>

/* Monotonic clocks count from boot. Bounding them keeps all arithmetic on times in range. */
#define LATEST_TIME ((uint64_t)1 << 60)
#define LONGEST_DURATION ((uint64_t)1 << 52)

enum {
    MOST_SAMPLES = 1 << 17, /* half as many still give any share to within half a point */
    EXAMPLE_RANGES = 12,    /* names to suggest to a user who asks for one that is not there */
};

/* An id that was never defined spoils the file, and meanwhile stands for "none". */
static uint32_t checked(struct kp_loader *loader, uint64_t id, size_t count)
{
    if (id < count)
        return (uint32_t)id;
    loader->invalid = true;
    return 0;
}

static const char *string(struct kp_loader *loader, uint32_t id)
{
    return checked(loader, id, loader->strings.count + 1)
               ? kp_string_at(&loader->strings, loader->timeline, id)
               : NULL;
}

static const char *string_or_empty(struct kp_loader *loader, uint32_t id)
{
    const char *text = string(loader, id);
    return text ? text : "";
}

static int64_t end_of(struct kp_loader *loader, uint64_t start, uint64_t duration)
{
    if (start > LATEST_TIME || duration > LONGEST_DURATION)
        loader->invalid = true;
    return (int64_t)(start + duration);
}

static void add_property(struct kp_loader *loader, const struct kp_property_record *record)
{
    struct kp_timeline *timeline = loader->timeline;
    struct kp_property property = {string_or_empty(loader, record->key),
                                   string_or_empty(loader, record->value)};
    const char *colon = strstr(property.value, ": ");
    if (strcmp(property.key, "warning") == 0 && colon)
        kp_add_warning(
            timeline,
            kp_format(&timeline->pool, "%.*s", (int)(colon - property.value), property.value), "%s",
            colon + 2);
    else
        KP_PUSH(timeline->properties, property);
}

static void add_position(struct kp_loader *loader, struct kp_frame *frame, uint32_t file,
                         uint32_t function, uint32_t line)
{
    struct kp_timeline *timeline = loader->timeline;
    /* A frame's positions are consecutive. A later run of them replaces an earlier one. */
    if (frame->first_position + frame->position_count != timeline->positions.count) {
        frame->first_position = (uint32_t)timeline->positions.count;
        frame->position_count = 0;
    }
    frame->position_count++;
    KP_PUSH(timeline->positions,
            (struct kp_position){string(loader, file), string(loader, function), line});
}

/* These two fill in the columns that the first release did not write. It knew two APIs and two
 * languages, and nowhere else may either be told from a name or a missing module. */
static enum kp_api api_of(const struct kp_function_record *record, const char *name)
{
    if (!record->api)
        return strncmp(name, "cl", 2) == 0 ? KP_API_OPENCL : KP_API_CUDA;
    return record->api < KP_APIS ? record->api : 0;
}

static enum kp_language language_of(const struct kp_frame_record *record)
{
    if (!record->language)
        return record->module ? KP_LANGUAGE_NATIVE : KP_LANGUAGE_PYTHON;
    return record->language < KP_LANGUAGES ? record->language : 0;
}

static void add_function(struct kp_loader *loader, const struct kp_function_record *record)
{
    const char *name = string_or_empty(loader, record->name);
    KP_PUSH(loader->timeline->functions,
            (struct kp_function){name, record->category < KP_CATEGORIES ? record->category : 0,
                                 api_of(record, name)});
}

static void add_frame(struct kp_loader *loader, const struct kp_frame_record *record)
{
    struct kp_timeline *timeline = loader->timeline;
    struct kp_frame frame = {
        .caller = checked(loader, record->caller, timeline->frames.count),
        .module = checked(loader, record->module, timeline->modules.count),
        .address = record->address,
        .language = language_of(record),
    };
    if (frame.language != KP_LANGUAGE_NATIVE)
        add_position(loader, &frame, record->file, record->function, record->line);
    const struct kp_frame *caller = &timeline->frames.items[frame.caller];
    if (frame.language == KP_LANGUAGE_JULIA) {
        frame.outer = (uint32_t)timeline->frames.count;
        frame.caller = caller->outer;
    } else if ((frame.outer = caller->outer) == frame.caller) {
        frame.caller = 0;
    }
    timeline->has_mixed_stacks |= frame.outer != 0;
    timeline->has_labels |= frame.language == KP_LANGUAGE_LABEL;
    KP_PUSH(timeline->frames, frame);
}

static void add_shape(struct kp_loader *loader, const struct kp_shape_record *record)
{
    struct kp_shape shape = {.name = string(loader, record->name),
                             .shared_bytes = record->shared_bytes,
                             .registers = record->registers};
    memcpy(shape.grid, record->grid, sizeof shape.grid);
    memcpy(shape.block, record->block, sizeof shape.block);
    uint64_t key =
        kp_mix((uintptr_t)shape.name, (uint64_t)shape.shared_bytes << 32 | shape.registers);
    for (int axis = 0; axis < 3; axis++)
        key = kp_mix(key, (uint64_t)shape.grid[axis] << 32 | shape.block[axis]);
    struct kp_timeline *timeline = loader->timeline;
    if (*KP_PUSH(timeline->shape_of_id, kp_map_number(&loader->shape_numbers, key)) ==
        timeline->shapes.count)
        KP_PUSH(timeline->shapes, shape);
}

static uint32_t shape_of(struct kp_loader *loader, uint64_t id)
{
    const struct kp_timeline *timeline = loader->timeline;
    return timeline->shape_of_id.items[checked(loader, id, timeline->shape_of_id.count)];
}

/* The recorder describes a device again when its cache has forgotten it. */
static void add_device(struct kp_loader *loader, const struct kp_device_record *record)
{
    struct kp_timeline *timeline = loader->timeline;
    if (kp_map_number(&loader->device_numbers, record->ordinal) > timeline->devices.count)
        KP_PUSH(timeline->devices,
                (struct kp_device){string_or_empty(loader, record->name), record->ordinal,
                                   record->multiprocessors, record->threads_per_multiprocessor,
                                   record->warp_size, record->is_cpu});
}

static void add_calls(struct kp_loader *loader, const struct kp_call_record *records, size_t count)
{
    struct kp_timeline *timeline = loader->timeline;
    KP_RESERVE(timeline->calls, count);
    uint32_t thread = 0;
    for (const struct kp_call_record *record = records; record < records + count; record++) {
        if (record == records || record->thread != record[-1].thread)
            thread = kp_thread_index(timeline, record->thread);
        uint32_t function = checked(loader, record->function, timeline->functions.count);
        enum kp_category category = timeline->functions.items[function].category;
        timeline->calls.items[timeline->calls.count + (size_t)(record - records)] =
            (struct kp_call){
                .start = (int64_t)record->start,
                .end = end_of(loader, record->start, record->duration),
                .object = category == KP_LAUNCH ? shape_of(loader, record->object) : record->object,
                .bytes = record->bytes,
                .destination = record->destination,
                .source = record->source,
                .thread = thread,
                .stream = checked(loader, record->stream, timeline->streams.count),
                .correlation = record->correlation,
                .python_stack = checked(loader, record->python_stack, timeline->frames.count),
                .native_stack = checked(loader, record->native_stack, timeline->frames.count),
                .function = (uint16_t)function,
                .flags = record->flags,
                .category = (uint8_t)category,
                .failed = record->result != 0,
            };
        if (record->result)
            kp_note_failure(&loader->failure, record);
    }
    timeline->calls.count += count;
}

static void add_operations(struct kp_loader *loader, const struct kp_operation_record *records,
                           size_t count)
{
    struct kp_timeline *timeline = loader->timeline;
    KP_RESERVE(timeline->operations, count);
    size_t added = timeline->operations.count;
    for (const struct kp_operation_record *record = records; record < records + count; record++) {
        if (record->kind == 0 || record->kind >= KP_OPERATION_KINDS)
            continue;
        /* These times are the device's word, so a wild one spoils the record and not the file. */
        if (!record->start || record->start > LATEST_TIME || record->duration > LONGEST_DURATION) {
            timeline->untimed_operations++;
            continue;
        }
        timeline->operations.items[added++] = (struct kp_operation){
            .start = (int64_t)record->start,
            .end = (int64_t)(record->start + record->duration),
            .bytes = record->bytes,
            .correlation = record->correlation,
            .shape = shape_of(loader, record->shape),
            .device = record->device,
            .queue = record->queue,
            .call = KP_NONE,
            .release = record->release,
            .kind = record->kind,
            .flags = record->flags,
        };
    }
    timeline->operations.count = added;
}

static struct kp_span span_of(struct kp_loader *loader, uint64_t start, uint64_t duration,
                              uint32_t thread)
{
    return (struct kp_span){.start = (int64_t)start,
                            .end = end_of(loader, start, duration),
                            .thread = kp_thread_index(loader->timeline, thread)};
}

static bool overlaps(const kp_stretches *excerpts, const struct kp_span *range)
{
    KP_EACH (excerpt, *excerpts)
        if (range->start < excerpt->end)
            return range->end >= excerpt->start;
    return false;
}

static bool has_name_to_keep(struct kp_loader *loader, uint32_t id)
{
    size_t examples = loader->range_names.count;
    if (examples < EXAMPLE_RANGES &&
        kp_map_number(&loader->range_names, (uintptr_t)string(loader, id)) > examples)
        return true;
    const char *wanted = loader->timeline->wanted_range;
    const char *name = !wanted ? NULL : id ? kp_string_if_interned(&loader->strings, id) : "";
    return name && strcmp(name, wanted) == 0;
}

static void add_range(struct kp_loader *loader, const struct kp_range_record *record)
{
    struct kp_span range = span_of(loader, record->start, record->duration, record->thread);
    uint32_t name = checked(loader, record->name, loader->strings.count + 1);
    if (loader->excerpts && !has_name_to_keep(loader, name) && !overlaps(loader->excerpts, &range))
        return;
    range.name = string_or_empty(loader, name);
    KP_PUSH(loader->timeline->ranges, range);
}

static void add_switch(struct kp_loader *loader, const struct kp_switch_record *record)
{
    struct kp_span span = span_of(loader, record->start, record->duration, record->thread);
    KP_PUSH(loader->timeline->switches, (struct kp_switch){span.start, span.end, span.thread,
                                                           KP_MIN(record->level, KP_LEVEL_NODES),
                                                           record->detached, record->scheduled});
}

/* Keeps a lighter sample only by chance, and then gives it the least weight, so that shares of time
 * stay as they were. A round's samples mostly share their fate. */
static bool survives(struct kp_sample *sample, int64_t least_weight)
{
    if (sample->weight >= least_weight)
        return true;
    uint64_t chance = kp_mix((uint64_t)sample->time / KP_ROUND_NS, (uint64_t)least_weight);
    bool kept = chance % (uint64_t)least_weight < (uint64_t)sample->weight;
    sample->weight = least_weight;
    return kept;
}

static void add_sample(struct kp_loader *loader, const struct kp_sample_record *record)
{
    struct kp_timeline *timeline = loader->timeline;
    timeline->samples_taken++;
    if (record->state == KP_THREAD_TORN || record->state >= KP_THREAD_STATES ||
        record->start > LATEST_TIME || !record->duration || record->duration > LONGEST_DURATION) {
        timeline->torn_samples++;
        return;
    }
    struct kp_sample sample = {
        .time = (int64_t)record->start,
        .weight = (int64_t)record->duration,
        .thread = kp_thread_index(timeline, record->thread),
        .python_stack = checked(loader, record->python_stack, timeline->frames.count),
        .native_stack = checked(loader, record->native_stack, timeline->frames.count),
        .holder_stack = checked(loader, record->holder_stack, timeline->frames.count),
        .state = record->state,
        .awaited = record->state == KP_THREAD_BLOCKED && record->awaited < KP_AWAITED_KINDS
                       ? record->awaited
                       : KP_AWAITS_UNKNOWN,
    };
    if (survives(&sample, loader->least_weight))
        KP_PUSH(timeline->samples, sample);
    while (timeline->samples.count >= MOST_SAMPLES && loader->least_weight < INT64_MAX / 2) {
        loader->least_weight = KP_MAX(2 * loader->least_weight, 1);
        size_t kept = 0;
        KP_EACH (held, timeline->samples)
            if (survives(held, loader->least_weight))
                timeline->samples.items[kept++] = *held;
        timeline->samples.count = kept;
    }
}

static void add_source(struct kp_loader *loader, const struct kp_source_record *record)
{
    KP_PUSH(loader->timeline->sources, (struct kp_source){string_or_empty(loader, record->file),
                                                          string_or_empty(loader, record->path),
                                                          record->size, record->modified});
}

/* The recorder writes one again when its cache has forgotten it. */
static void add_construct(struct kp_loader *loader, const struct kp_construct_record *record)
{
    struct kp_construct construct = {
        .file = string(loader, record->file),
        .kind = record->kind,
        .line = record->line,
        .last = record->last,
        .body = record->body,
        .next = record->kind == KP_CONSTRUCT_BRANCH ? record->next : record->last + 1,
    };
    if (construct.file && record->kind && record->kind < KP_CONSTRUCT_KINDS && construct.line &&
        construct.line <= construct.body && construct.body <= construct.last &&
        construct.last < construct.next)
        kp_add_construct(loader->timeline, &construct);
}

static void add_migration(struct kp_loader *loader, const struct kp_migration_record *record)
{
    if (record->start <= LATEST_TIME && record->duration <= LONGEST_DURATION)
        KP_PUSH(loader->timeline->migrations,
                (struct kp_migration){(int64_t)record->start,
                                      (int64_t)(record->start + record->duration), record->bytes,
                                      record->flags & KP_TO_HOST});
}

static void add_record(struct kp_loader *loader, enum kp_record_kind kind, const void *record)
{
    struct kp_timeline *timeline = loader->timeline;
    const struct kp_module_record *module = record;
    const struct kp_symbol_record *symbol = record;
    const struct kp_overhead_record *overhead = record;
    const struct kp_dependency_record *dependency = record;

    switch (kind) {
    case KP_RECORD_PROPERTY:
        add_property(loader, record);
        break;
    case KP_RECORD_FUNCTION:
        add_function(loader, record);
        break;
    case KP_RECORD_MODULE:
        KP_PUSH(timeline->modules, (struct kp_module){string_or_empty(loader, module->path),
                                                      string_or_empty(loader, module->build_id),
                                                      module->modified, module->nanoseconds});
        break;
    case KP_RECORD_FRAME:
        add_frame(loader, record);
        break;
    case KP_RECORD_SYMBOL:
        add_position(
            loader, &timeline->frames.items[checked(loader, symbol->frame, timeline->frames.count)],
            symbol->file, symbol->function, symbol->line);
        break;
    case KP_RECORD_SHAPE:
        add_shape(loader, record);
        break;
    case KP_RECORD_DEVICE:
        add_device(loader, record);
        break;
    case KP_RECORD_STREAM:
        KP_PUSH(timeline->streams, *(const struct kp_stream_record *)record);
        break;
    case KP_RECORD_OVERHEAD:
        if (overhead->kind && overhead->kind < KP_OVERHEAD_KINDS &&
            overhead->start <= LATEST_TIME && overhead->duration <= LONGEST_DURATION)
            KP_PUSH(timeline->overheads,
                    span_of(loader, overhead->start, overhead->duration, overhead->thread))
                ->kind = overhead->kind;
        break;
    case KP_RECORD_RANGE:
        add_range(loader, record);
        break;
    case KP_RECORD_SWITCH:
        add_switch(loader, record);
        break;
    case KP_RECORD_DEPENDENCY:
        KP_PUSH(timeline->dependencies,
                (struct kp_dependency){(int64_t)dependency->start, dependency->event,
                                       kp_thread_index(timeline, dependency->thread)});
        break;
    case KP_RECORD_SAMPLE:
        add_sample(loader, record);
        break;
    case KP_RECORD_SOURCE:
        add_source(loader, record);
        break;
    case KP_RECORD_CONSTRUCT:
        add_construct(loader, record);
        break;
    case KP_RECORD_MIGRATION:
        add_migration(loader, record);
        break;
    default:
        loader->ended |= kind == KP_RECORD_END;
    }
}

bool kp_load_batch(struct kp_loader *loader, const struct kp_batch *batch)
{
    size_t size = kp_schemas[batch->kind].record_size;
    const void *records = batch->records.data;
    const char *at = records, *end = at + batch->count * size;
    if (batch->kind == KP_RECORD_STRING)
        kp_add_strings(&loader->strings, loader->timeline, at, batch->count);
    else if (batch->kind == KP_RECORD_CALL)
        add_calls(loader, records, batch->count);
    else if (batch->kind == KP_RECORD_OPERATION)
        add_operations(loader, records, batch->count);
    else
        for (; at < end; at += size)
            add_record(loader, batch->kind, at);
    return !loader->invalid;
}
