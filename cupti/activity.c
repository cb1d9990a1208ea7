#include "cupti/activity.h"

#include "cupti/callbacks.h"
#include "cupti/migrations.h"
#include "preload/base/id_cache.h"
#include "preload/core/session.h"
#include "preload/output/journal.h"

#include <errno.h>
#include <sys/mman.h>

/* The record types named here are the oldest with the fields we read. Later releases rename them
 * and append to them, so nothing may depend on their size. */

enum {
    /* CUPTI keeps a buffer for each thread, and fills it with zeros. So only so many are large. */
    LARGE_BUFFER = 512 << 10,
    MOST_LARGE_BUFFERS = 12,
    SMALL_BUFFER = 20 << 10,
    NODE_COST_NS = 1000,
    BATCH_SIZE = 128,
    RECENT_SHAPES = 256
};

/* Not from malloc, where each thread's arena would come to keep as many. */
static uint8_t (*large_buffers)[LARGE_BUFFER];
static atomic_bool is_lent[MOST_LARGE_BUFFERS];

/* Lent when memory has run out, since refusing can crash CUPTI. */
static _Alignas(8) uint8_t reserve[SMALL_BUFFER];
static atomic_flag reserve_lent = ATOMIC_FLAG_INIT;

static _Atomic uint64_t graph_nodes;

void kp_activity_reset_buffers(void)
{
    void *memory = large_buffers ? large_buffers
                                 : mmap(NULL, MOST_LARGE_BUFFERS * sizeof *large_buffers,
                                        PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    large_buffers = memory == MAP_FAILED ? NULL : memory;
    for (int i = 0; i < MOST_LARGE_BUFFERS; i++)
        is_lent[i] = false;
}

void kp_activity_provide(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *max_records = 0;
    for (int i = 0; large_buffers && i < MOST_LARGE_BUFFERS; i++)
        if (!is_lent[i] && !atomic_exchange(&is_lent[i], true)) {
            *buffer = large_buffers[i];
            *size = LARGE_BUFFER;
            return;
        }
    int error = errno;
    *buffer = malloc(SMALL_BUFFER);
    if (!*buffer && !atomic_flag_test_and_set(&reserve_lent))
        *buffer = reserve;
    *size = *buffer ? SMALL_BUFFER : 0;
    errno = error;
}

uint64_t kp_activity_take_node_cost(void)
{
    return NODE_COST_NS * atomic_exchange(&graph_nodes, 0);
}

struct batch {
    struct kp_operation_record operations[BATCH_SIZE];
    size_t count, nodes;
    /* Names keep their addresses while a buffer is read, which spares hashing their text. */
    struct kp_id_slot shape_slots[RECENT_SHAPES];
    struct kp_id_cache shapes;
};

static uint32_t shape_of(struct batch *batch, const CUpti_ActivityKernel9 *kernel)
{
    struct kp_shape_record shape = {
        .grid = {(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
        .block = {(uint32_t)kernel->blockX, (uint32_t)kernel->blockY, (uint32_t)kernel->blockZ},
        .shared_bytes = (uint32_t)(kernel->staticSharedMemory + kernel->dynamicSharedMemory),
        .registers = kernel->registersPerThread,
    };
    uint64_t key = kp_hash_bytes((uintptr_t)kernel->name, &shape, sizeof shape);
    uint32_t id = kp_id_cache_get(&batch->shapes, key);
    if (!id) {
        shape.name = kp_journal_string(kernel->name);
        id = kp_journal_define(KP_RECORD_SHAPE, &shape);
        kp_id_cache_put(&batch->shapes, key, id);
    }
    return id;
}

static uint16_t side_flags(uint8_t memory_kind, enum kp_flag host_flag)
{
    if (memory_kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED)
        return host_flag | KP_PINNED;
    return memory_kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ? host_flag : 0;
}

static void flush_batch(struct batch *batch)
{
    kp_journal_add(KP_RECORD_OPERATION, batch->operations, batch->count);
    batch->count = 0;
}

static void add_operation(struct batch *batch, struct kp_operation_record operation, uint64_t end)
{
    batch->nodes += (operation.flags & KP_IN_GRAPH) != 0;
    if (operation.start && end >= operation.start)
        operation.duration = end - operation.start;
    else
        operation.start = 0;
    batch->operations[batch->count++] = operation;
    if (batch->count == BATCH_SIZE)
        flush_batch(batch);
}

#define IN_GRAPH(record) ((record)->graphNodeId ? KP_IN_GRAPH : 0)
#define ADD(record, operation_kind, ...)                                      \
    add_operation(batch,                                                      \
                  (struct kp_operation_record){                               \
                      .kind = (operation_kind),                               \
                      .start = (record)->start,                               \
                      .correlation = kp_correlation((record)->correlationId), \
                      .device = (record)->deviceId,                           \
                      .queue = (record)->streamId,                            \
                      __VA_ARGS__,                                            \
                  },                                                          \
                  (record)->end)

static void add_overhead(const CUpti_ActivityOverhead *record)
{
    /* By number, since CUDA 12.0's headers do not name the later kinds. */
    enum {
        MODULE_LOADING = 4 << 16,
        LAZY_LOADING = 5 << 16,
        COMMAND_BUFFER_FULL = 6 << 16,
        DETAILS_OFFSET = 48
    };
    unsigned kind = record->overheadKind;
    /* This kind came with a field for details, which are ours to free. */
    if (kind == COMMAND_BUFFER_FULL)
        free(*(void *const *)((const char *)record + DETAILS_OFFSET));
    if (record->objectKind != CUPTI_ACTIVITY_OBJECT_THREAD || !record->start ||
        record->end < record->start || kind == CUPTI_ACTIVITY_OVERHEAD_UNKNOWN)
        return;
    struct kp_overhead_record overhead = {record->start, record->end - record->start,
                                          record->objectId.pt.threadId, KP_OVERHEAD_PROBE};
    if (kind == CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER)
        overhead.kind = KP_OVERHEAD_JIT;
    else if (kind == MODULE_LOADING || kind == LAZY_LOADING)
        overhead.kind = KP_OVERHEAD_LAZY_LOAD;
    else if (kind == COMMAND_BUFFER_FULL)
        overhead.kind = KP_OVERHEAD_QUEUE_FULL;
    kp_journal_add(KP_RECORD_OVERHEAD, &overhead, 1);
}

static void convert(struct batch *batch, const CUpti_Activity *record)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemcpyPtoP4 *peer_copy = (const void *)record;
    const CUpti_ActivityMemset4 *fill = (const void *)record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        ADD(kernel, KP_OPERATION_KERNEL, .flags = IN_GRAPH(kernel),
            .shape = shape_of(batch, kernel));
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        ADD(copy, KP_OPERATION_COPY,
            .flags = IN_GRAPH(copy) | side_flags(copy->srcKind, KP_FROM_HOST) |
                     side_flags(copy->dstKind, KP_TO_HOST),
            .bytes = copy->bytes);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        ADD(peer_copy, KP_OPERATION_COPY, .flags = IN_GRAPH(peer_copy), .bytes = peer_copy->bytes);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        ADD(fill, KP_OPERATION_MEMSET, .flags = IN_GRAPH(fill), .bytes = fill->bytes);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        add_overhead((const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        kp_migrations_add(record);
        break;
    default:
        break;
    }
}

static void warn_of_loss(CUptiResult result)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        kp_warn("lost-device-times", "some device times are missing: CUPTI failed with error %d",
                result);
}

void kp_activity_flush(uint32_t flags)
{
    int error = errno;
    CUptiResult result = kp_cupti.cuptiActivityFlushAll(flags);
    if (result != CUPTI_SUCCESS)
        warn_of_loss(result);
    errno = error;
}

static void read_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t used)
{
    struct batch batch = {.shapes = {batch.shape_slots, RECENT_SHAPES, 0}};
    CUpti_Activity *record = NULL;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    while (used &&
           (result = kp_cupti.cuptiActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS)
        convert(&batch, record);
    flush_batch(&batch);
    graph_nodes += batch.nodes;
    /* An incomplete record ends a buffer too, and its call then shows that it is missing. */
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED && result != CUPTI_ERROR_INVALID_KIND)
        warn_of_loss(result);

    size_t dropped;
    if (kp_cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
        kp_journal_count_drops(dropped);
}

void kp_activity_take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)size;
    int error = errno;
    if (kp_session_state != KP_STOPPED)
        read_buffer(context, stream, buffer, used);
    size_t index = ((uintptr_t)buffer - (uintptr_t)large_buffers) / LARGE_BUFFER;
    if (large_buffers && index < MOST_LARGE_BUFFERS)
        is_lent[index] = false;
    else if (buffer == reserve)
        atomic_flag_clear(&reserve_lent);
    else
        free(buffer);
    errno = error;
}
