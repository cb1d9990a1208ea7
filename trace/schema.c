#include "trace/schema.h"

// clang-format off
#define COLUMN(type, field) \
    {offsetof(struct kp_##type##_record, field), sizeof(((struct kp_##type##_record *)0)->field)}

const struct kp_schema kp_schemas[KP_RECORD_KINDS] = {
    [KP_RECORD_STRING] = {.record_size = 1},
    [KP_RECORD_PROPERTY] = {sizeof(struct kp_property_record), {
        COLUMN(property, key), COLUMN(property, value)}},
    [KP_RECORD_FUNCTION] = {sizeof(struct kp_function_record), {
        COLUMN(function, name), COLUMN(function, category), COLUMN(function, api)}},
    [KP_RECORD_MODULE] = {sizeof(struct kp_module_record), {
        COLUMN(module, path), COLUMN(module, build_id), COLUMN(module, modified),
        COLUMN(module, nanoseconds)}},
    [KP_RECORD_FRAME] = {sizeof(struct kp_frame_record), {
        COLUMN(frame, caller), COLUMN(frame, module), COLUMN(frame, address), COLUMN(frame, file),
        COLUMN(frame, function), COLUMN(frame, line), COLUMN(frame, language)}},
    [KP_RECORD_SYMBOL] = {sizeof(struct kp_symbol_record), {
        COLUMN(symbol, frame), COLUMN(symbol, file), COLUMN(symbol, function),
        COLUMN(symbol, line)}},
    [KP_RECORD_SHAPE] = {sizeof(struct kp_shape_record), {
        COLUMN(shape, name), COLUMN(shape, grid[0]), COLUMN(shape, grid[1]), COLUMN(shape, grid[2]),
        COLUMN(shape, block[0]), COLUMN(shape, block[1]), COLUMN(shape, block[2]),
        COLUMN(shape, shared_bytes), COLUMN(shape, registers)}},
    [KP_RECORD_DEVICE] = {sizeof(struct kp_device_record), {
        COLUMN(device, ordinal), COLUMN(device, name), COLUMN(device, multiprocessors),
        COLUMN(device, threads_per_multiprocessor), COLUMN(device, warp_size),
        COLUMN(device, major), COLUMN(device, minor), COLUMN(device, memory_bytes),
        COLUMN(device, is_cpu)}},
    [KP_RECORD_STREAM] = {sizeof(struct kp_stream_record), {
        COLUMN(stream, context), COLUMN(stream, handle), COLUMN(stream, thread),
        COLUMN(stream, kind), COLUMN(stream, device)}},
    [KP_RECORD_CALL] = {sizeof(struct kp_call_record), {
        COLUMN(call, start), COLUMN(call, duration), COLUMN(call, function), COLUMN(call, thread),
        COLUMN(call, result), COLUMN(call, flags), COLUMN(call, correlation), COLUMN(call, stream),
        COLUMN(call, python_stack), COLUMN(call, native_stack), COLUMN(call, object),
        COLUMN(call, bytes), COLUMN(call, destination), COLUMN(call, source)}},
    [KP_RECORD_OPERATION] = {sizeof(struct kp_operation_record), {
        COLUMN(operation, start), COLUMN(operation, duration), COLUMN(operation, kind),
        COLUMN(operation, flags), COLUMN(operation, correlation), COLUMN(operation, device),
        COLUMN(operation, queue), COLUMN(operation, shape), COLUMN(operation, bytes),
        COLUMN(operation, release)}},
    [KP_RECORD_OVERHEAD] = {sizeof(struct kp_overhead_record), {
        COLUMN(overhead, start), COLUMN(overhead, duration), COLUMN(overhead, thread),
        COLUMN(overhead, kind)}},
    [KP_RECORD_RANGE] = {sizeof(struct kp_range_record), {
        COLUMN(range, start), COLUMN(range, duration), COLUMN(range, thread), COLUMN(range, name)}},
    [KP_RECORD_END] = {sizeof(struct kp_end_record), {
        COLUMN(end, time)}},
    [KP_RECORD_SWITCH] = {sizeof(struct kp_switch_record), {
        COLUMN(switch, start), COLUMN(switch, duration), COLUMN(switch, thread),
        COLUMN(switch, level), COLUMN(switch, detached), COLUMN(switch, scheduled)}},
    [KP_RECORD_DEPENDENCY] = {sizeof(struct kp_dependency_record), {
        COLUMN(dependency, start), COLUMN(dependency, thread), COLUMN(dependency, event)}},
    [KP_RECORD_SAMPLE] = {sizeof(struct kp_sample_record), {
        COLUMN(sample, start), COLUMN(sample, duration), COLUMN(sample, thread),
        COLUMN(sample, state), COLUMN(sample, python_stack), COLUMN(sample, native_stack),
        COLUMN(sample, holder), COLUMN(sample, holder_stack), COLUMN(sample, awaited)}},
    [KP_RECORD_SOURCE] = {sizeof(struct kp_source_record), {
        COLUMN(source, file), COLUMN(source, path), COLUMN(source, size), COLUMN(source, modified)}},
    [KP_RECORD_CONSTRUCT] = {sizeof(struct kp_construct_record), {
        COLUMN(construct, file), COLUMN(construct, kind), COLUMN(construct, line),
        COLUMN(construct, body), COLUMN(construct, last), COLUMN(construct, next)}},
    [KP_RECORD_MIGRATION] = {sizeof(struct kp_migration_record), {
        COLUMN(migration, start), COLUMN(migration, duration), COLUMN(migration, bytes),
        COLUMN(migration, flags)}},
};
// clang-format on

size_t kp_schema_columns(const struct kp_schema *schema)
{
    size_t count = 0;
    while (count < KP_MAX_COLUMNS && schema->columns[count].width)
        count++;
    return count;
}
