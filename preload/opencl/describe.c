#include "preload/opencl/describe.h"

#include "preload/core/thread.h"
#include "preload/opencl/buffers.h"
#include "preload/opencl/command.h"
#include "preload/output/journal.h"

#include <stdlib.h>

enum {
    DIMENSIONS = 3
};

/* Handles are reused, so cached shapes last only until the next kernel is made. */
static _Atomic uint64_t kernel_generation;

/* What the arguments say, besides what goes straight into the record. */
struct details {
    cl_kernel kernel;
    struct kp_shape_record shape;
    uint64_t pixel_bytes, unmapped;
    cl_map_flags map_flags;
    bool blocks, maps;
};

static uint32_t saturated(size_t size)
{
    return size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
}

/* With no local size the implementation picks one and never tells. The block is then 0, and the
 * grid counts work-items. */
static void read_sizes(const uint64_t *argument, struct kp_shape_record *shape)
{
    const size_t *global = (const size_t *)argument[2], *local = (const size_t *)argument[3];
    for (cl_uint i = 0; i < DIMENSIONS; i++) {
        bool given = i < (cl_uint)argument[0];
        size_t items = !given ? 1 : global ? global[i] : 0;
        size_t group = !local ? 0 : given ? local[i] : 1;
        shape->grid[i] = saturated(group ? (items + group - 1) / group : items);
        shape->block[i] = saturated(group);
    }
}

static uint64_t pixel_bytes(uint64_t image)
{
    size_t size;
    return KP_CL_GET(clGetImageInfo, (cl_mem)image, CL_IMAGE_ELEMENT_SIZE, size) ? size : 0;
}

/* Only for calls that succeeded: the implementation has then checked what is followed here. */
static void read_arguments(const char *role, struct kp_cl_command *command,
                           struct kp_call_record *record, struct details *details)
{
    for (const uint64_t *argument = command->call.arguments; *role; role++, argument++) {
        const size_t *region = (const size_t *)*argument;
        if (*role == 'd' || *role == 'r')
            details->pixel_bytes = pixel_bytes(*argument);
        switch (*role) {
        case 'F':
            details->kernel = (cl_kernel)*argument;
            break;
        case 'g':
            read_sizes(argument, &details->shape);
            break;
        case 'D':
        case 'd':
            record->destination = *argument;
            break;
        case 'R':
        case 'r':
            record->source = *argument;
            break;
        case 'N':
            record->bytes = *argument;
            break;
        case '3':
            record->bytes = region[0] * region[1] * region[2] * details->pixel_bytes;
            break;
        case 'b':
            details->blocks = (cl_bool)*argument;
            break;
        case 'm':
            details->maps = true;
            details->map_flags = *argument;
            break;
        case 'U':
            details->unmapped = *argument;
            break;
        case 'O':
            record->object = *argument;
            command->awaited = (const cl_event *)argument;
            command->awaited_count = 1;
            break;
        case 'W':
            command->awaited = (const cl_event *)argument[1];
            command->awaited_count = command->awaited ? (cl_uint)*argument : 0;
            break;
        default:
            break;
        }
    }
}

static uint32_t shape_id_slow(cl_kernel kernel, struct kp_shape_record shape)
{
    uint64_t start = kp_now();
    size_t size;
    char *name = KP_CL_ASK(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size)
                     ? calloc(size + 1, 1)
                     : NULL;
    if (name && KP_CL_ASK(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL))
        shape.name = kp_journal_string(name);
    free(name);
    uint32_t id = kp_journal_define(KP_RECORD_SHAPE, &shape);
    kp_record_own_time(start);
    return id;
}

static uint32_t shape_id(struct kp_id_cache *cache, const struct details *details)
{
    uint64_t kernel = kp_hash(KP_KEY_KERNEL + (kernel_generation << 32), (uint64_t)details->kernel);
    uint64_t key = kp_hash_bytes(kernel, &details->shape, sizeof details->shape);
    uint32_t id = kp_id_cache_get(cache, key);
    if (!id)
        kp_id_cache_put(cache, key, id = shape_id_slow(details->kernel, details->shape));
    return id;
}

/* Mapping is a download, unless the program has said that it will overwrite the whole region.
 * Unmapping what was mapped for writing is an upload. */
static void describe_copy(const struct kp_cl_command *command, const struct details *details,
                          struct kp_call_record *record)
{
    if (details->maps) {
        record->destination = record->flags & KP_MANAGED ? record->source : command->returned;
        kp_cl_note_mapping((struct kp_cl_mapping){
            record->destination, record->bytes,
            details->map_flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)});
        if (details->map_flags & CL_MAP_WRITE_INVALIDATE_REGION)
            record->bytes = 0;
        else
            record->flags |= KP_TO_HOST | KP_PINNED;
    } else if (details->unmapped) {
        struct kp_cl_mapping mapping = kp_cl_end_mapping(details->unmapped);
        record->source = details->unmapped;
        record->bytes = mapping.is_written ? mapping.bytes : 0;
        record->flags |= mapping.is_written ? KP_FROM_HOST | KP_PINNED : 0;
    } else if (record->flags & (KP_FROM_HOST | KP_TO_HOST)) {
        uint64_t host = record->flags & KP_TO_HOST ? record->destination : record->source;
        if (command->queue->device->shares_host_memory || kp_cl_is_mapped(host))
            record->flags |= KP_PINNED;
    }
}

static void describe_submission(struct kp_thread *thread, enum kp_category category,
                                struct kp_cl_command *command, const struct details *details,
                                struct kp_call_record *record)
{
    struct kp_operation_record *operation = &command->operation;
    if (category == KP_LAUNCH) {
        record->destination = record->object;
        record->object = operation->shape = shape_id(&thread->ids, details);
        operation->kind = KP_OPERATION_KERNEL;
    } else {
        if (category == KP_COPY)
            describe_copy(command, details, record);
        record->flags |= details->blocks ? KP_BLOCKING : KP_ASYNC;
        operation->kind = category == KP_COPY ? KP_OPERATION_COPY : KP_OPERATION_MEMSET;
        operation->flags = record->flags & (KP_FROM_HOST | KP_TO_HOST | KP_PINNED);
        operation->bytes = record->bytes;
    }
    operation->correlation = record->correlation;
    /* On a queue with profiling, a driver stamps each launch that has an event, and any copy. */
    bool is_launch = category == KP_LAUNCH;
    if (command->queue->is_disguised ? !is_launch || command->event
                                     : is_launch && command->queue->is_profiled && command->event &&
                                           !command->is_event_shared)
        record->flags |= KP_STAMPED;
}

/* The last event of a wait goes in its own record, which leaves none for the usual single one. */
static void record_dependencies(enum kp_category category, const struct kp_cl_command *command,
                                struct kp_call_record *record)
{
    cl_uint count = command->awaited_count;
    if (count && (category == KP_SYNC_EVENT || category == KP_POLL_EVENT))
        record->object = (uint64_t)command->awaited[--count];
    for (cl_uint i = 0; i < count; i++)
        kp_journal_add(KP_RECORD_DEPENDENCY,
                       &(struct kp_dependency_record){record->start, (uint64_t)command->awaited[i],
                                                      record->thread},
                       1);
}

void kp_cl_describe_call(struct kp_thread *thread, const struct kp_observed_call *call,
                         struct kp_call_record *record)
{
    struct kp_cl_command *command = (struct kp_cl_command *)call;
    const struct kp_driver_call *row = kp_cl_row(call->id);
    if (call->result < 0)
        return;
    if (row->signature[0] == 'S') {
        if (!command->queue)
            command->queue = kp_cl_learn_queue((cl_command_queue)call->arguments[0], NULL);
        if (!command->queue)
            return;
        record->stream = kp_cl_stream_id(command->queue);
    }

    struct details details = {.shape = {.grid = {1, 1, 1}, .block = {1, 1, 1}}, .pixel_bytes = 1};
    record->flags |= (uint16_t)row->traits;
    record->object = command->is_event_shared ? (uint64_t)command->event : 0;
    read_arguments(row->signature, command, record, &details);
    record_dependencies(row->category, command, record);
    command->waited = details.blocks || row->category == KP_SYNC_STREAM ||
                      row->category == KP_SYNC_EVENT ||
                      (row->category == KP_POLL_EVENT && call->result == 0);

    if (kp_is_submission(row->category))
        describe_submission(thread, row->category, command, &details, record);
    else if (row->category == KP_ALLOC)
        record->destination = command->returned;
    else if (row->traits & KP_CL_RETURNS_HANDLE)
        record->object = command->returned;
    if (row->category == KP_LOOKUP)
        kernel_generation++;
}
