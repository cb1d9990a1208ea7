#include "preload/cuda/describe.h"

#include "preload/base/hot.h"
#include "preload/core/level.h"
#include "preload/core/thread.h"
#include "preload/cuda/driver_queries.h"
#include "preload/cuda/handles.h"

#include <cuda.h>

KP_HOT_DATA _Atomic int kp_open_captures;
atomic_bool kp_has_graphs;

/* What the arguments say, besides what goes straight into the record. */
struct details {
    uint64_t stream, context;
    uint32_t traits;
    bool has_stream;
};

static uint64_t side_of_copy(CUmemorytype type, const void *host, CUdeviceptr device,
                             enum kp_flag host_flag, struct details *details)
{
    if (type == CU_MEMORYTYPE_UNIFIED)
        details->traits |= KP_ANYWHERE;
    if (type == CU_MEMORYTYPE_HOST) {
        details->traits |= host_flag;
        return (uint64_t)host;
    }
    return type == CU_MEMORYTYPE_ARRAY ? 0 : device;
}

/* The 2D, 3D and peer descriptors name these fields alike, and the last two share a layout. */
#define READ_COPY(copy, depth)                                                                   \
    do {                                                                                         \
        record->bytes = (copy)->WidthInBytes * (copy)->Height * (depth);                         \
        record->source = side_of_copy((copy)->srcMemoryType, (copy)->srcHost, (copy)->srcDevice, \
                                      KP_FROM_HOST, details);                                    \
        record->destination = side_of_copy((copy)->dstMemoryType, (copy)->dstHost,               \
                                           (copy)->dstDevice, KP_TO_HOST, details);              \
    } while (0)

static void read_batch(const uint64_t *argument, struct kp_call_record *record)
{
    const uint64_t *destinations = (const void *)argument[0], *sources = (const void *)argument[1];
    const size_t *sizes = (const void *)argument[2];
    for (uint64_t i = argument[3]; i--;) {
        record->bytes += sizes[i];
        record->destination = destinations[i];
        record->source = sources[i];
    }
}

/* CUDA_MEMCPY3D_BATCH_OP, which headers before 12.8 lack. */
struct operation_3d {
    struct {
        uint32_t type;
        uint64_t address, layout[3];
    } source, destination;
    uint64_t extent[3];
    uint32_t access_order, flags;
};

/* A copy to or from an array is measured in elements, whose size the call does not tell. */
static void read_3d_operations(const struct operation_3d *operations, uint64_t count,
                               struct kp_call_record *record)
{
    const uint32_t pointer = 1;
    while (count--) {
        const struct operation_3d *copy = &operations[count];
        if (copy->source.type != pointer || copy->destination.type != pointer)
            continue;
        record->bytes += copy->extent[0] * copy->extent[1] * copy->extent[2];
        record->destination = copy->destination.address;
        record->source = copy->source.address;
    }
}

static void read_rare_argument(char role, const uint64_t *argument, struct kp_call_record *record,
                               struct details *details)
{
    const CUDA_MEMCPY2D *flat = (const void *)*argument;
    const CUDA_MEMCPY3D *deep = (const void *)*argument;
    switch (role) {
    case '2':
        READ_COPY(flat, 1);
        break;
    case '3':
        READ_COPY(deep, deep->Depth);
        break;
    case 'B':
        read_batch(argument, record);
        break;
    case 'X':
        read_3d_operations((const void *)*argument, 1, record);
        break;
    case 'Y':
        read_3d_operations((const void *)argument[1], *argument, record);
        break;
    case 'f':
        kp_note_stream(record->object, *argument & CU_STREAM_NON_BLOCKING);
        break;
    case 'Z':
        kp_note_kernel_name(record->object, (const char *)*argument);
        break;
    case 'A':
        kp_note_kernel_alias(record->object, *argument);
        break;
    default:
        break;
    }
}

/* Only for calls that succeeded: the driver has then checked the pointers that are followed. */
static void read_arguments(const char *role, const uint64_t *argument,
                           struct kp_call_record *record, struct details *details)
{
    uint64_t unit = 1;
    for (; *role; role++, argument++) {
        if (*role == '.' || *role == ',')
            continue;
        switch (*role) {
        case 'S':
            details->stream = *argument;
            details->has_stream = true;
            break;
        case 'K':
            details->context = *argument;
            break;
        case 'O':
            record->object = *argument;
            break;
        case 'Q':
            record->object = *argument ? *(const uint64_t *)*argument : 0;
            break;
        case 'D':
            record->destination = *argument;
            break;
        case 'P':
            record->destination = *argument ? *(const uint64_t *)*argument : 0;
            break;
        case 'R':
            record->source = *argument;
            break;
        case 'w':
            unit = 2;
            break;
        case 'd':
            unit = 4;
            break;
        case 'N':
            record->bytes = *argument * unit;
            break;
        case 'M':
            record->bytes *= *argument;
            break;
        default:
            read_rare_argument(*role, argument, record, details);
        }
    }
}

static uint32_t locate_side(uint64_t address, enum kp_flag host_flag, uint32_t traits)
{
    if (!address || !(traits & (host_flag | KP_ANYWHERE)))
        return 0;
    switch (kp_query_memory(address)) {
    case KP_MEMORY_PAGEABLE:
        return host_flag;
    case KP_MEMORY_PINNED:
        return host_flag | KP_PINNED;
    case KP_MEMORY_MANAGED:
        return KP_MANAGED;
    default:
        return 0;
    }
}

/* Whether a call with no stream argument works on, or waits for, the default stream. */
static bool implies_stream(const struct kp_driver_call *row)
{
    return kp_enqueues(row) || row->category == KP_SYNC_DEVICE || row->category == KP_FREE;
}

static void describe_stream(struct kp_thread *thread, enum kp_category category,
                            const struct details *details, struct kp_call_record *record)
{
    uint64_t stream = kp_named_stream(details->stream, details->traits), context = 0;
    if (stream <= KP_PER_THREAD_STREAM)
        context = details->context ? details->context : kp_query_context();
    record->stream = kp_stream_id(&thread->ids, context, stream, thread->id);

    if (kp_is_capture_open() && stream != KP_LEGACY_STREAM && category != KP_CAPTURE_BEGIN &&
        kp_query_capturing(stream))
        record->flags |= KP_CAPTURED;
}

static void describe_by_signature(struct kp_thread *thread, const struct kp_observed_call *call,
                                  struct kp_call_record *record)
{
    const struct kp_driver_call *row = &kp_calls[call->id];
    struct details details = {.traits = row->traits};
    read_arguments(row->signature, call->arguments, record, &details);
    switch (row->category) {
    case KP_COPY:
        details.traits |= locate_side(record->source, KP_FROM_HOST, details.traits) |
                          locate_side(record->destination, KP_TO_HOST, details.traits);
        break;
    case KP_CAPTURE_BEGIN:
        kp_open_captures++;
        break;
    case KP_UNLOAD:
        kp_kernel_generation++;
        break;
    default:
        break;
    }
    if (row->traits & KP_ENDS_STREAMS)
        kp_stream_generation++;
    if (row->traits & (KP_PAUSES | KP_RESUMES))
        kp_level_pause(row->traits & KP_PAUSES);
    record->flags |= (uint16_t)details.traits;
    if (details.has_stream || implies_stream(row))
        describe_stream(thread, row->category, &details, record);
}

static void describe_launch(struct kp_thread *thread, const struct kp_driver_call *row,
                            const uint64_t *arguments, struct kp_call_record *record)
{
    struct kp_launch launch = kp_read_launch(row->signature, arguments);
    record->object = kp_shape_id(&thread->ids, launch.kernel, launch.sizes);
    describe_stream(thread, KP_LAUNCH,
                    &(struct details){.stream = launch.stream, .traits = row->traits}, record);
}

KP_HOT void kp_describe_call(struct kp_thread *thread, const struct kp_observed_call *call,
                             struct kp_call_record *record)
{
    const struct kp_driver_call *row = &kp_calls[call->id];
    if (KP_LIKELY(row->category == KP_QUERY)) /* its arguments are not kept */
        return;
    /* A capture that was spoiled ends too, though with an error. */
    if (row->category == KP_CAPTURE_END && kp_is_capture_open() &&
        (call->result == CUDA_SUCCESS || call->result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
         call->result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED))
        kp_open_captures--;
    if (call->result != CUDA_SUCCESS && call->result != CUDA_ERROR_NOT_READY)
        return;
    if (row->category == KP_LAUNCH)
        describe_launch(thread, row, call->arguments, record);
    else
        describe_by_signature(thread, call, record);
}
