#include "analyzer/load/import/builder.h"

#include "analyzer/util/text.h"

#include <string.h>

static const char step_marker[] = "ProfilerStep";

void kp_builder_deinit(struct kp_builder *builder)
{
    kp_scopes_deinit(&builder->scopes);
    free(builder->call_notes.items);
    free(builder->kinds.items);
    kp_map_deinit(&builder->function_of_name);
    kp_map_deinit(&builder->function_numbers);
    kp_map_deinit(&builder->shape_numbers);
    kp_map_deinit(&builder->stream_numbers);
}

void kp_refuse(struct kp_builder *builder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!builder->problem)
        builder->problem = kp_vformat(&builder->timeline->pool, format, arguments);
    va_end(arguments);
}

void kp_import_property(struct kp_builder *builder, const char *key, const char *value)
{
    if (value)
        KP_PUSH(builder->timeline->properties,
                (struct kp_property){key, kp_intern(builder->timeline, value)});
}

static uint32_t add_function(struct kp_builder *builder, const char *versioned)
{
    KP_SCRATCH(scratch);
    struct kp_timeline *timeline = builder->timeline;
    const char *name = kp_intern(
        timeline, kp_format(&scratch, "%.*s", (int)kp_unversioned_length(versioned), versioned));
    uint32_t number = kp_map_number(&builder->function_numbers, (uintptr_t)name);
    if (number > KP_MOST_FUNCTIONS) {
        kp_refuse(builder, "calls to more than 65,535 different functions");
        return 1;
    }
    if (number > builder->kinds.count) {
        const struct kp_call_kind *kind = KP_PUSH(builder->kinds, kp_kind_of_call(name));
        KP_PUSH(timeline->functions, (struct kp_function){name, kind->category, kind->api});
    }
    return number;
}

struct kp_call *kp_import_call(struct kp_builder *builder, const char *name,
                               struct kp_occasion occasion, uint32_t correlation)
{
    uint64_t key = kp_mix_text(0, name);
    uint32_t function = kp_map_get(&builder->function_of_name, key);
    if (!function)
        kp_map_put(&builder->function_of_name, key, function = add_function(builder, name));
    struct kp_call call = {
        .start = occasion.start,
        .end = KP_MAX(occasion.end, occasion.start),
        .thread = kp_thread_index(builder->timeline, occasion.thread),
        .correlation = correlation,
        .function = (uint16_t)function,
        .flags = builder->kinds.items[function - 1].flags,
        .category = (uint8_t)builder->kinds.items[function - 1].category,
    };
    return KP_PUSH(builder->timeline->calls, call);
}

uint32_t kp_import_shape(struct kp_builder *builder, struct kp_shape shape)
{
    uint64_t key = kp_mix(kp_mix((uintptr_t)shape.name, shape.shared_bytes), shape.registers);
    for (int axis = 0; axis < 3; axis++)
        key = kp_mix(key, (uint64_t)shape.grid[axis] << 32 | shape.block[axis]);
    uint32_t number = kp_map_number(&builder->shape_numbers, key);
    if (number == builder->timeline->shapes.count)
        KP_PUSH(builder->timeline->shapes, shape);
    return number;
}

uint32_t kp_import_stream(struct kp_builder *builder, uint32_t device, uint32_t queue)
{
    uint32_t number = kp_map_number(&builder->stream_numbers, (uint64_t)device << 32 | queue);
    if (number == builder->timeline->streams.count)
        KP_PUSH(builder->timeline->streams, (struct kp_stream_record){
                                                .context = (uint64_t)device + 1,
                                                .handle = queue,
                                                .kind = KP_STREAM_INDEPENDENT,
                                                .device = device,
                                            });
    return number;
}

static struct kp_span span_of(struct kp_builder *builder, struct kp_occasion occasion)
{
    return (struct kp_span){.start = occasion.start,
                            .end = occasion.end,
                            .thread = kp_thread_index(builder->timeline, occasion.thread)};
}

void kp_import_overhead(struct kp_builder *builder, const char *name, struct kp_occasion occasion)
{
    uint32_t kind = strcasestr(name, "Command Buffer Full") ? KP_OVERHEAD_QUEUE_FULL
                    : strcasestr(name, "Loading")           ? KP_OVERHEAD_LAZY_LOAD
                    : strcasestr(name, "Compiler")          ? KP_OVERHEAD_JIT
                                                            : 0;
    if (kind)
        KP_PUSH(builder->timeline->overheads, span_of(builder, occasion))->kind = kind;
}

void kp_import_range(struct kp_builder *builder, const char *name, struct kp_occasion occasion)
{
    struct kp_timeline *timeline = builder->timeline;
    bool is_step = kp_has_prefix(name, step_marker) && name[sizeof step_marker - 1] == '#';
    if (!is_step)
        kp_add_scope(builder, KP_SCOPE_RANGE, name, &occasion);
    else if (!kp_property(timeline, "step_range"))
        kp_import_property(builder, "step_range", step_marker);
    KP_PUSH(timeline->ranges, span_of(builder, occasion))->name =
        kp_intern(timeline, is_step ? step_marker : name);
}

static void describe_from_operation(struct kp_builder *builder, struct kp_call *call)
{
    static const uint8_t category_of_kind[KP_OPERATION_KINDS] = {
        [KP_OPERATION_KERNEL] = KP_LAUNCH,
        [KP_OPERATION_COPY] = KP_COPY,
        [KP_OPERATION_MEMSET] = KP_MEMSET,
        [KP_OPERATION_GRAPH] = KP_GRAPH_LAUNCH,
    };
    struct kp_timeline *timeline = builder->timeline;
    const struct kp_operation *first = &timeline->operations.items[call->operation];
    call->failed = false;
    call->stream = kp_import_stream(builder, first->device, first->queue);
    if (kp_is_inferred(call))
        return;
    if (!kp_submits(call)) {
        call->category = category_of_kind[first->kind];
        call->flags = call->category == KP_COPY ? KP_ASYNC : 0;
    }
    if (call->category == KP_LAUNCH)
        call->object = first->shape;
    if (call->category == KP_COPY)
        call->flags |= first->flags | (first->next == KP_NONE ? 0 : KP_BATCH);
    KP_EACH_OPERATION (at, timeline, call) {
        struct kp_operation *operation = &timeline->operations.items[at];
        if (call->category != KP_GRAPH_LAUNCH) {
            call->bytes += operation->bytes;
        } else if (operation->kind != KP_OPERATION_GRAPH) {
            /* Replays of one graph have the same nodes, in whatever order those start. */
            call->object += kp_mix(operation->shape, operation->bytes);
            operation->flags |= KP_IN_GRAPH;
        }
    }
}

/* Any thread may add to a capture, as autograd's does. Its calls submit nothing. */
static void describe_calls(struct kp_builder *builder)
{
    uint32_t captures = 0;
    KP_EACH (call, builder->timeline->calls) {
        if (call->operation != KP_NONE)
            describe_from_operation(builder, call);
        else if (call->category == KP_CAPTURE_BEGIN && !call->failed)
            captures++;
        else if (call->category == KP_CAPTURE_END)
            captures -= captures > 0;
        else if (captures &&
                 (kp_submits(call) || call->flags & KP_ASYNC || call->category == KP_EVENT_RECORD ||
                  call->category == KP_STREAM_WAIT))
            call->flags |= KP_CAPTURED;
    }
}

/* Profilers list all of the machine's GPUs. */
static void drop_idle_devices(struct kp_timeline *timeline)
{
    KP_SCRATCH_MAP(used);
    KP_EACH (operation, timeline->operations)
        kp_map_put(&used, operation->device, 1);
    size_t kept = 0;
    KP_EACH (device, timeline->devices)
        if (kp_map_get(&used, device->ordinal))
            timeline->devices.items[kept++] = *device;
    timeline->devices.count = kept;
}

void kp_finish_import(struct kp_builder *builder)
{
    kp_repair_records(builder);
    builder->timeline->complete = true;
    kp_timeline_finish(builder->timeline);
    drop_idle_devices(builder->timeline);
    describe_calls(builder);
    kp_resolve_waits(builder);
    kp_assign_stacks(builder);
    KP_EACH (call, builder->timeline->calls)
        if (kp_is_inferred(call))
            call->operation = KP_NONE;
}
