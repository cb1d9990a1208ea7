#include "analyzer/load/kpt.h"

#include "analyzer/load/read_ahead.h"
#include "analyzer/load/survey.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* Monotonic clocks count from boot. Bounding them keeps all arithmetic on times in range. */
#define LATEST_TIME ((uint64_t)1 << 60)
#define LONGEST_DURATION ((uint64_t)1 << 52)

struct loader {
    struct kp_timeline *timeline;
    KP_ARRAY(const char *) strings; /* by the file's ids */
    bool invalid, ended;
    struct kp_survey *survey;    /* if the trace may turn out too long to hold */
    bool (*next)(void *context); /* set on a second reading */
    void *context;
    uint32_t last_thread, last_thread_number; /* its id, and its index plus one */
};

/* An id that was never defined spoils the file, and meanwhile stands for "none". */
static uint32_t checked(struct loader *loader, uint64_t id, size_t count)
{
    loader->invalid |= id >= count;
    return id < count ? (uint32_t)id : 0;
}

static const char *string(struct loader *loader, uint32_t id)
{
    return loader->strings.items[checked(loader, id, loader->strings.count)];
}

static const char *string_or_empty(struct loader *loader, uint32_t id)
{
    const char *text = string(loader, id);
    return text ? text : "";
}

static int64_t end_of(struct loader *loader, uint64_t start, uint64_t duration)
{
    loader->invalid |= start > LATEST_TIME || duration > LONGEST_DURATION;
    return (int64_t)(start + duration);
}

static void add_property(struct loader *loader, const struct kp_property_record *record)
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

static void add_position(struct loader *loader, struct kp_frame *frame, uint32_t file,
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

static void add_frame(struct loader *loader, const struct kp_frame_record *record)
{
    struct kp_timeline *timeline = loader->timeline;
    struct kp_frame frame = {
        .caller = checked(loader, record->caller, timeline->frames.count),
        .module = checked(loader, record->module, timeline->modules.count),
        .address = record->address,
    };
    if (!frame.module)
        add_position(loader, &frame, record->file, record->function, record->line);
    KP_PUSH(timeline->frames, frame);
}

static void add_shape(struct loader *loader, const struct kp_shape_record *record)
{
    struct kp_shape shape = {.name = string(loader, record->name),
                             .shared_bytes = record->shared_bytes,
                             .registers = record->registers};
    memcpy(shape.grid, record->grid, sizeof shape.grid);
    memcpy(shape.block, record->block, sizeof shape.block);
    KP_PUSH(loader->timeline->shapes, shape);
}

static void add_call(struct loader *loader, const struct kp_call_record *record)
{
    struct kp_timeline *timeline = loader->timeline;
    if (record->thread != loader->last_thread || !loader->last_thread_number) {
        loader->last_thread = record->thread;
        loader->last_thread_number = kp_thread_index(timeline, record->thread) + 1;
    }
    uint32_t function = checked(loader, record->function, timeline->functions.count);
    enum kp_category category = timeline->functions.items[function].category;
    KP_PUSH(timeline->calls,
            (struct kp_call){
                .start = (int64_t)record->start,
                .end = end_of(loader, record->start, record->duration),
                .object = category == KP_LAUNCH
                              ? checked(loader, record->object, timeline->shapes.count)
                              : record->object,
                .bytes = record->bytes,
                .destination = record->destination,
                .source = record->source,
                .thread = loader->last_thread_number - 1,
                .stream = checked(loader, record->stream, timeline->streams.count),
                .correlation = record->correlation,
                .python_stack = checked(loader, record->python_stack, timeline->frames.count),
                .native_stack = checked(loader, record->native_stack, timeline->frames.count),
                .function = (uint16_t)function,
                .flags = record->flags,
                .category = (uint8_t)category,
                .failed = record->result != 0,
            });
}

static void add_operation(struct loader *loader, const struct kp_operation_record *record)
{
    struct kp_timeline *timeline = loader->timeline;
    if (record->kind == 0 || record->kind >= KP_OPERATION_KINDS)
        return;
    /* These times are the device's word, so a wild one spoils the record and not the file. */
    if (!record->start || record->start > LATEST_TIME || record->duration > LONGEST_DURATION) {
        timeline->untimed_operations++;
        return;
    }
    KP_PUSH(timeline->operations,
            (struct kp_operation){
                .start = (int64_t)record->start,
                .end = (int64_t)(record->start + record->duration),
                .bytes = record->bytes,
                .correlation = record->correlation,
                .shape = checked(loader, record->shape, timeline->shapes.count),
                .device = record->device,
                .queue = record->queue,
                .call = KP_NONE,
                .kind = record->kind,
                .flags = record->flags,
            });
}

static struct kp_span span_of(struct loader *loader, uint64_t start, uint64_t duration,
                              uint32_t thread)
{
    return (struct kp_span){.start = (int64_t)start,
                            .end = end_of(loader, start, duration),
                            .thread = kp_thread_index(loader->timeline, thread)};
}

static void add_record(struct loader *loader, enum kp_record_kind kind, const void *record)
{
    struct kp_timeline *timeline = loader->timeline;
    const struct kp_function_record *function = record;
    const struct kp_module_record *module = record;
    const struct kp_symbol_record *symbol = record;
    const struct kp_device_record *device = record;
    const struct kp_overhead_record *overhead = record;
    const struct kp_range_record *range = record;
    const struct kp_switch_record *change = record;
    const struct kp_dependency_record *dependency = record;

    switch (kind) {
    case KP_RECORD_PROPERTY:
        add_property(loader, record);
        break;
    case KP_RECORD_FUNCTION:
        KP_PUSH(timeline->functions,
                (struct kp_function){string_or_empty(loader, function->name),
                                     function->category < KP_CATEGORIES ? function->category : 0});
        break;
    case KP_RECORD_MODULE:
        KP_PUSH(timeline->modules,
                (struct kp_module){string_or_empty(loader, module->path),
                                   string_or_empty(loader, module->build_id), module->modified});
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
        KP_PUSH(timeline->devices,
                (struct kp_device){string_or_empty(loader, device->name), device->ordinal,
                                   device->multiprocessors, device->threads_per_multiprocessor,
                                   device->warp_size});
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
        KP_PUSH(timeline->ranges, span_of(loader, range->start, range->duration, range->thread))
            ->name = string_or_empty(loader, range->name);
        break;
    case KP_RECORD_SWITCH:
        KP_PUSH(timeline->switches,
                span_of(loader, change->start, change->duration, change->thread))
            ->kind = KP_MIN(change->level, KP_LEVEL_NODES);
        break;
    case KP_RECORD_DEPENDENCY:
        KP_PUSH(timeline->dependencies,
                (struct kp_dependency){(int64_t)dependency->start, dependency->event,
                                       kp_thread_index(timeline, dependency->thread)});
        break;
    default:
        loader->ended |= kind == KP_RECORD_END;
    }
}

static bool is_batch(enum kp_record_kind kind)
{
    return kind == KP_RECORD_CALL || kind == KP_RECORD_OPERATION || kind == KP_RECORD_OVERHEAD ||
           kind == KP_RECORD_DEPENDENCY;
}

static void add_records(struct loader *loader, enum kp_record_kind kind, const void *records,
                        size_t count)
{
    size_t size = kp_schemas[kind].record_size;
    const char *at = records, *end = at + count * size;
    if (kind == KP_RECORD_STRING)
        for (; at < end; at += strlen(at) + 1)
            KP_PUSH(loader->strings, kp_intern(loader->timeline, at));
    else if (kind == KP_RECORD_CALL)
        for (size_t i = 0; i < count; i++)
            add_call(loader, (const struct kp_call_record *)records + i);
    else if (kind == KP_RECORD_OPERATION)
        for (size_t i = 0; i < count; i++)
            add_operation(loader, (const struct kp_operation_record *)records + i);
    else
        for (; at < end; at += size)
            add_record(loader, kind, at);
}

static bool visit(void *context, enum kp_record_kind kind, const void *records, size_t count)
{
    struct loader *loader = context;
    struct kp_timeline *timeline = loader->timeline;
    size_t calls = timeline->calls.count, operations = timeline->operations.count;
    add_records(loader, kind, records, count);
    if (loader->survey && is_batch(kind)) {
        kp_survey_batch(loader->survey, timeline, calls, operations);
        if (timeline->survey ||
            timeline->calls.count + timeline->operations.count > timeline->record_limit) {
            timeline->survey = loader->survey;
            timeline->calls.count = timeline->operations.count = timeline->overheads.count = 0;
            timeline->dependencies.count = timeline->untimed_operations = 0;
        }
    }
    return !loader->invalid;
}

static bool visit_again(void *context, enum kp_record_kind kind, const void *records, size_t count)
{
    struct loader *loader = context;
    if (!is_batch(kind))
        return true;
    size_t threads = loader->timeline->threads.count;
    add_records(loader, kind, records, count);
    return !loader->invalid && loader->timeline->threads.count == threads &&
           loader->next(loader->context);
}

void kp_reread_kpt(struct kp_timeline *timeline, bool (*next)(void *context), void *context)
{
    FILE *file = fopen(timeline->path, "re");
    if (!file)
        return;
    kp_read_ahead(file, visit_again,
                  &(struct loader){.timeline = timeline, .next = next, .context = context});
    fclose(file);
}

static const char *refusal(struct kp_pool *pool, const struct kp_read_result *result, int error)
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
        return kp_format(pool, "the trace breaks its format at byte %" PRIu64, result->offset);
    case KP_READ_FAILED:
        return strerror(error);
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
        kp_add_warning(timeline, "incomplete",
                       "the trace is incomplete: %s; this covers what it holds",
                       result->status == KP_READ_CUT
                           ? "the file is cut short"
                           : "the process was killed, ended without exit handlers or still runs");
}

const char *kp_load_kpt(struct kp_timeline *timeline, struct kp_kpt_tail *tail)
{
    FILE *file = fopen(timeline->path, "re");
    if (!file)
        return strerror(errno);
    struct loader loader = {.timeline = timeline};
    KP_PUSH(loader.strings, NULL);
    struct stat status;
    /* A pipe cannot be read twice. */
    if (timeline->record_limit && fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode))
        loader.survey = KP_NEW(&timeline->pool, struct kp_survey, 1);
    struct kp_read_result result = kp_read_ahead(file, visit, &loader);
    const char *problem = refusal(&timeline->pool, &result, errno);
    if (loader.survey)
        kp_finish_survey(loader.survey, &timeline->pool);
    fclose(file);
    free(loader.strings.items);
    if (problem)
        return problem;

    *tail = (struct kp_kpt_tail){result.status == KP_READ_WHOLE && result.chunks, result.chunks,
                                 (uint32_t)loader.strings.count - 1};
    timeline->complete = loader.ended;
    timeline->dropped = result.dropped;
    warn_if_incomplete(timeline, &result);
    kp_timeline_finish(timeline);
    return NULL;
}
