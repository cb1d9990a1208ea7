#include "tests/standin/device.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#pragma weak standin_set_clock

enum {
    MAX_KERNELS = 1 << 12,
    MAX_ALLOCATIONS = 1 << 12
};

pthread_mutex_t standin_lock = PTHREAD_MUTEX_INITIALIZER;
const struct standin_observer *_Atomic standin_observer;

static void unlock_in_child(void)
{
    pthread_mutex_init(&standin_lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, unlock_in_child);
}

void standin_migrate(bool to_host, uint64_t nanoseconds)
{
    uint64_t now = standin_now();
    if (standin_observer)
        standin_observer->migration(to_host, now, now + nanoseconds);
}

void standin_observe(const struct standin_observer *observer)
{
    standin_observer = observer;
}

bool standin_fault(const char *word)
{
    const char *faults = getenv("STANDIN_FAULTS");
    return faults && strstr(faults, word);
}

uint64_t standin_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void wait_until(uint64_t time)
{
    if (standin_set_clock)
        standin_set_clock(time);
    while (standin_now() < time)
        continue;
}

void standin_work(uint64_t nanoseconds)
{
    wait_until(standin_now() + nanoseconds);
}

void spend(uint64_t nanoseconds)
{
    if (standin_set_clock)
        standin_work(nanoseconds);
}

void spend_as_overhead(enum kp_overhead_kind kind, uint64_t nanoseconds)
{
    uint64_t start = standin_now();
    standin_work(nanoseconds);
    if (standin_observer)
        standin_observer->overhead(kind, start, standin_now());
}

static struct kernel kernels[MAX_KERNELS];

struct kernel *find_kernel(uint64_t module, const char *name, bool from_library)
{
    struct kernel *vacant = NULL;
    for (struct kernel *kernel = kernels; kernel < kernels + MAX_KERNELS; kernel++) {
        if (kernel->name && kernel->module == module && kernel->from_library == from_library &&
            strcmp(kernel->name, name) == 0)
            return kernel;
        if (!kernel->name && !vacant)
            vacant = kernel;
    }
    if (!vacant)
        abort();
    /* The name is never freed, since activity records point to it. */
    *vacant = (struct kernel){strdup(name), module, STANDIN_DEFAULT_DURATION, from_library,
                              !standin_fault("lazy-loading")};
    return vacant;
}

void unload_module(uint64_t module)
{
    for (struct kernel *kernel = kernels; kernel < kernels + MAX_KERNELS; kernel++)
        if (kernel->module == module)
            kernel->name = NULL;
}

void standin_set_duration(void *kernel, uint64_t nanoseconds)
{
    ((struct kernel *)kernel)->duration = nanoseconds;
}

static struct allocation {
    uint64_t address, size;
    enum standin_memory kind;
    bool owned;
} allocations[MAX_ALLOCATIONS];
static size_t allocation_count;

/* With an address, registers memory that the program already has. */
uint64_t allocate(uint64_t address, uint64_t size, enum standin_memory kind)
{
    if (allocation_count == MAX_ALLOCATIONS)
        abort();
    allocations[allocation_count] =
        (struct allocation){address ? address : (uint64_t)malloc(size), size, kind, !address};
    return allocations[allocation_count++].address;
}

static struct allocation *allocation_at(uint64_t address)
{
    for (size_t i = 0; i < allocation_count; i++)
        if (address - allocations[i].address < allocations[i].size)
            return &allocations[i];
    return NULL;
}

void release(uint64_t address)
{
    struct allocation *allocation = allocation_at(address);
    if (!allocation)
        return;
    if (allocation->owned)
        free((void *)allocation->address);
    *allocation = allocations[--allocation_count];
}

enum standin_memory memory_at(uint64_t address)
{
    const struct allocation *allocation = allocation_at(address);
    return allocation ? allocation->kind : STANDIN_PAGEABLE;
}

static struct stream legacy;
static uint64_t blocking_ready, all_ready;

struct stream *find_stream(uint64_t handle, bool per_thread)
{
    enum {
        LEGACY = 1,
        PER_THREAD = 2
    };
    static __thread struct stream own;
    static uint32_t last_number;
    if (!handle)
        handle = per_thread ? PER_THREAD : LEGACY;
    struct stream *stream = handle == LEGACY       ? &legacy
                            : handle == PER_THREAD ? &own
                                                   : (struct stream *)handle;
    if (!stream->number)
        stream->number = ++last_number;
    return stream;
}

bool is_capturing(const struct stream *stream)
{
    return stream->graph && stream->graph->capturing;
}

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

uint64_t stream_ready(const struct stream *stream)
{
    if (stream->independent)
        return stream->ready;
    return later(stream->ready, stream == &legacy ? blocking_ready : legacy.ready);
}

uint64_t device_ready(void)
{
    return all_ready;
}

static void capture(struct graph *graph, const struct standin_operation *operation)
{
    struct standin_operation *nodes = reallocarray(graph->nodes, graph->count + 1, sizeof *nodes);
    if (!nodes)
        abort();
    graph->nodes = nodes;
    nodes[graph->count++] = *operation;
}

void submit(struct stream *stream, struct standin_operation operation)
{
    static uint64_t ends[STANDIN_QUEUE_DEPTH], submitted;
    if (is_capturing(stream)) {
        capture(stream->graph, &operation);
        return;
    }
    /* Work that takes no time skips the clock, which would swamp the recorder's benchmark. */
    if (!operation.duration && !standin_observer)
        return;
    uint64_t *oldest = &ends[submitted++ % STANDIN_QUEUE_DEPTH], now = standin_now();
    if (*oldest > now)
        spend_as_overhead(KP_OVERHEAD_QUEUE_FULL, *oldest - now);

    operation.queue = stream->number;
    operation.start = later(standin_now() + STANDIN_LATENCY, stream_ready(stream));
    *oldest = stream->ready = operation.start + operation.duration;
    all_ready = later(all_ready, stream->ready);
    if (!stream->independent)
        blocking_ready = later(blocking_ready, stream->ready);
    if (standin_observer)
        standin_observer->operation(&operation);
}
