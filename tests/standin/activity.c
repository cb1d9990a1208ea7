/* CUPTI's activity records. They are handed over newest first, since no order is promised. */
#include "tests/standin/activity.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    REGISTERS = 24,
    SKEW = 8000,
    KIND_LIMIT = 128
};

struct record {
    union {
        CUpti_Activity any;
        CUpti_ActivityKernel9 kernel;
        CUpti_ActivityMemcpy5 copy;
        CUpti_ActivityMemset4 fill;
        CUpti_ActivityUnifiedMemoryCounter2 migration;
        struct {
            CUpti_ActivityOverhead overhead;
            uint32_t correlation, reserved;
            void *details; /* the client frees them */
        };
    };
    uint64_t ready; /* also makes the record longer than its type, as later releases do */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct record *pending;
static size_t pending_count, pending_capacity;
static _Atomic size_t dropped;
static _Atomic bool enabled[KIND_LIMIT];
static bool has_clock, has_system_ids;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;

/* The thread that flushes may have held the lock at the fork. */
static void stop_in_child(void)
{
    for (int kind = 0; kind < KIND_LIMIT; kind++)
        enabled[kind] = false;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, stop_in_child);
}

static void add(const struct record *record)
{
    if (!enabled[record->any.kind])
        return;
    pthread_mutex_lock(&lock);
    if (pending_count == pending_capacity) {
        pending_capacity = 2 * pending_capacity + 64;
        pending = reallocarray(pending, pending_capacity, sizeof *pending);
        if (!pending)
            abort();
    }
    pending[pending_count++] = *record;
    pthread_mutex_unlock(&lock);
}

/* Unless it is given a clock, CUPTI counts from an epoch of its own. */
static uint64_t stamp(uint64_t time)
{
    return has_clock ? time : time + ((uint64_t)1 << 59);
}

#define COMMON(activity_kind)                                                          \
    .kind = (activity_kind), .start = start, .end = end, .streamId = operation->queue, \
    .correlationId = operation->correlation

/* As in CUPTI 13, a graph that was timed and then launched with timing off goes on writing to
 * CUPTI's memory, which detaching frees. */
static _Atomic bool timed_graph, stale_graph;

void on_operation(const struct standin_operation *operation)
{
    static const uint8_t memory_kinds[] = {
        CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
        CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED};
    if (operation->in_graph && enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL])
        timed_graph = true;
    else if (operation->in_graph && timed_graph)
        stale_graph = true;
    static unsigned count;
    bool tenth = ++count % 10 == 0;
    if (tenth && standin_fault("drops")) {
        dropped++;
        return;
    }
    uint64_t start = stamp(operation->start) - (standin_fault("skew") ? SKEW : 0);
    uint64_t end = start + operation->duration;
    if (tenth && standin_fault("zero-times"))
        start = end = 0;

    const uint32_t *sizes = operation->sizes;
    struct record record = {.ready = operation->start + operation->duration};
    if (operation->kind == KP_OPERATION_KERNEL)
        record.kernel = (CUpti_ActivityKernel9){
            COMMON(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL),
            .graphNodeId = operation->in_graph,
            .name = operation->name,
            .registersPerThread = REGISTERS,
            .gridX = (int32_t)sizes[0],
            .gridY = (int32_t)sizes[1],
            .gridZ = (int32_t)sizes[2],
            .blockX = (int32_t)sizes[3],
            .blockY = (int32_t)sizes[4],
            .blockZ = (int32_t)sizes[5],
            .dynamicSharedMemory = (int32_t)sizes[6],
        };
    else if (operation->kind == KP_OPERATION_COPY)
        record.copy = (CUpti_ActivityMemcpy5){
            COMMON(CUPTI_ACTIVITY_KIND_MEMCPY),
            .graphNodeId = operation->in_graph,
            .bytes = operation->bytes,
            .srcKind = memory_kinds[operation->source],
            .dstKind = memory_kinds[operation->destination],
        };
    else
        record.fill =
            (CUpti_ActivityMemset4){COMMON(CUPTI_ACTIVITY_KIND_MEMSET),
                                    .graphNodeId = operation->in_graph, .bytes = operation->bytes};
    add(&record);
}

void on_overhead(enum kp_overhead_kind kind, uint64_t start, uint64_t end)
{
    /* By number, since CUDA 12.0's headers do not name the last two. */
    static const unsigned kinds[] = {[KP_OVERHEAD_JIT] = CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER,
                                     [KP_OVERHEAD_LAZY_LOAD] = 5 << 16,
                                     [KP_OVERHEAD_QUEUE_FULL] = 6 << 16};
    bool has_details = kind == KP_OVERHEAD_QUEUE_FULL && enabled[CUPTI_ACTIVITY_KIND_OVERHEAD];
    add(&(struct record){
        .details = has_details ? malloc(12) : NULL,
        .overhead = {
            .kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
            .overheadKind = (CUpti_ActivityOverheadKind)kinds[kind],
            .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
            .objectId.pt.threadId = has_system_ids ? (uint32_t)gettid() : (uint32_t)pthread_self(),
            .start = stamp(start),
            .end = stamp(end),
        }});
} // NOLINT(clang-analyzer-unix.Malloc)

void on_migration(bool to_host, uint64_t start, uint64_t end)
{
    add(&(struct record){
        .migration = {
            .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
            .counterKind = to_host ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH
                                   : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
            .value = 1 << 20,
            .start = stamp(start),
            .end = stamp(end),
        }});
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *counters,
                                           uint32_t count)
{
    FAIL_IF_ASKED;
    return counters && count ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static void erase_times(struct record *record)
{
    if (record->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        record->kernel.start = record->kernel.end = 0;
    else if (record->any.kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        record->copy.start = record->copy.end = 0;
    else
        record->fill.start = record->fill.end = 0;
}

/* Returns whether the buffer filled up. Unfinished work goes only when forced, without times. */
static bool hand_over_buffer(bool forced)
{
    uint8_t *buffer;
    size_t size, max_records, count = 0;
    request(&buffer, &size, &max_records);
    if (!buffer)
        abort(); /* as CUPTI may, before 12.9 */
    struct record *records = (struct record *)buffer;
    size_t room = size / sizeof *records;

    pthread_mutex_lock(&lock);
    uint64_t now = standin_now();
    for (size_t i = pending_count; count < room && i--;) {
        if (pending[i].ready > now && !forced)
            continue;
        if (pending[i].ready > now)
            erase_times(&pending[i]);
        records[count++] = pending[i];
        pending[i] = pending[--pending_count];
    }
    pthread_mutex_unlock(&lock);
    complete(NULL, 0, buffer, size, count * sizeof *records);
    return count && count == room;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    FAIL_IF_ASKED;
    if (!request)
        abort(); /* it would attach CUPTI again, behind its client's back */
    while (flags && standin_fault("cupti-hangs"))
        pause();
    while (hand_over_buffer(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
        continue;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record)
{
    FAIL_IF_ASKED;
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(struct record) : buffer;
    if (next >= buffer + size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    FAIL_IF_ASKED;
    (void)context, (void)stream;
    *count = dropped;
    dropped -= *count;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    FAIL_IF_ASKED;
    observe_driver();
    request = on_request;
    complete = on_complete;
    /* A kind from a later release. */
    enabled[KIND_LIMIT - 1] = true;
    add(&(struct record){.any.kind = (CUpti_ActivityKind)(KIND_LIMIT - 1)});
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    FAIL_IF_ASKED;
    static CUpti_TimestampCallbackFunc latest;
    if (has_clock && (clock != latest || enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL]))
        abort(); /* a change of clock would corrupt the records */
    latest = clock;
    has_clock = clock != NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    FAIL_IF_ASKED;
    has_system_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

static CUptiResult set_enabled(CUpti_ActivityKind kind, bool wanted)
{
    if (standin_submitting())
        abort(); /* as CUPTI may */
    if (wanted && kind == CUPTI_ACTIVITY_KIND_MEMCPY2 && !standin_fault("cupti-13.5"))
        abort(); /* CUPTI 13.0 would kill the program later, at a flush beside a graph */
    if (wanted && kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
        abort(); /* a graph from another attachment would crash CUPTI */
    enabled[kind] = wanted;
    return CUPTI_SUCCESS;
}

void forget_activity(void)
{
    if (stale_graph)
        abort();
    for (int kind = 0; kind < KIND_LIMIT; kind++)
        enabled[kind] = false;
    pending_count = 0;
    dropped++; /* as CUPTI does with a record of its own */
    request = NULL;
    timed_graph = has_clock = has_system_ids = false;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    FAIL_IF_ASKED;
    if (kind == CUPTI_ACTIVITY_KIND_MEMSET && standin_fault("cupti-refuses"))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    return set_enabled(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    FAIL_IF_ASKED;
    return set_enabled(kind, false);
}
