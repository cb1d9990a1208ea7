#include "analyzer/render/export/terms.h"

#include "analyzer/explain/host/scalars.h"
#include "analyzer/frameworks/framework.h"

const char *const kp_category_terms[KP_CATEGORIES] = {
    [KP_OTHER] = "other",
    [KP_INIT] = "init",
    [KP_LAUNCH] = "launch",
    [KP_GRAPH_LAUNCH] = "graph-launch",
    [KP_HOST_FUNCTION] = "host-function",
    [KP_COPY] = "copy",
    [KP_MEMSET] = "memset",
    [KP_SYNC_DEVICE] = "sync-device",
    [KP_SYNC_STREAM] = "sync-stream",
    [KP_SYNC_EVENT] = "sync-event",
    [KP_POLL_STREAM] = "poll-stream",
    [KP_POLL_EVENT] = "poll-event",
    [KP_EVENT_RECORD] = "event-record",
    [KP_STREAM_WAIT] = "stream-wait",
    [KP_EVENT_ELAPSED] = "event-elapsed",
    [KP_CAPTURE_BEGIN] = "capture-begin",
    [KP_CAPTURE_END] = "capture-end",
    [KP_ALLOC] = "alloc",
    [KP_FREE] = "free",
    [KP_LOAD] = "load",
    [KP_UNLOAD] = "unload",
    [KP_LOOKUP] = "lookup",
    [KP_QUERY] = "query",
    [KP_FLUSH] = "flush",
};

const char *const kp_operation_terms[KP_OPERATION_KINDS] = {
    [KP_OPERATION_KERNEL] = "kernel",
    [KP_OPERATION_COPY] = "copy",
    [KP_OPERATION_MEMSET] = "memset",
    [KP_OPERATION_GRAPH] = "graph",
};

const char *const kp_overhead_terms[KP_OVERHEAD_KINDS] = {
    [KP_OVERHEAD_PROBE] = "Profiler",
    [KP_OVERHEAD_QUEUE_FULL] = "Command Buffer Full",
    [KP_OVERHEAD_LAZY_LOAD] = "Lazy Loading",
    [KP_OVERHEAD_JIT] = "Driver Compiler",
};

const char *kp_role_term(uint8_t role)
{
    static const char *const terms[] = {
        [KP_ROLE_READ] = "read",           [KP_ROLE_WRITE] = "write",
        [KP_ROLE_READ_PART] = "read-part", [KP_ROLE_WRITE_PART] = "write-part",
        [KP_ROLE_ARGUMENTS] = "arguments", [KP_ROLE_FILL] = "fill",
    };
    return role < KP_COUNT(terms) ? terms[role] : NULL;
}

const char *kp_call_name(const struct kp_timeline *timeline, uint32_t index)
{
    const struct kp_call *call = &timeline->calls.items[index];
    return kp_is_inferred(call) ? "(not recorded)" : timeline->functions.items[call->function].name;
}

const char **kp_name_shapes(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    KP_SCRATCH_MAP(first_with_name);
    const char **names = KP_NEW(pool, const char *, timeline->shapes.count);
    for (uint32_t i = 0; i < timeline->shapes.count; i++) {
        const char *symbol = timeline->shapes.items[i].name;
        uint32_t first = kp_map_get(&first_with_name, (uintptr_t)symbol);
        names[i] = first    ? names[first - 1]
                   : symbol ? kp_short_kernel_name(pool, symbol)
                            : "(unnamed)";
        kp_map_put(&first_with_name, (uintptr_t)symbol, i + 1);
    }
    return names;
}

const char *kp_operation_name(const struct kp_operation *operation, const char **shape_names)
{
    if (operation->kind != KP_OPERATION_COPY)
        return operation->kind == KP_OPERATION_KERNEL  ? shape_names[operation->shape]
               : operation->kind == KP_OPERATION_GRAPH ? "Graph"
                                                       : "Memset";
    bool pinned = operation->flags & KP_PINNED;
    switch (operation->flags & (KP_FROM_HOST | KP_TO_HOST)) {
    case KP_FROM_HOST:
        return pinned ? "Memcpy HtoD (Pinned -> Device)" : "Memcpy HtoD (Pageable -> Device)";
    case KP_TO_HOST:
        return pinned ? "Memcpy DtoH (Device -> Pinned)" : "Memcpy DtoH (Device -> Pageable)";
    case 0:
        return "Memcpy DtoD (Device -> Device)";
    default:
        return "Memcpy HtoH (Host -> Host)";
    }
}

int64_t kp_clock_origin(const struct kp_timeline *timeline)
{
    const char *origin = timeline->tool ? kp_property(timeline, "clock_origin") : NULL;
    return origin ? strtoll(origin, NULL, 10) : 0;
}

const kp_steps *kp_loop_steps(const struct kp_analysis *analysis)
{
    static const kp_steps none;
    const struct kp_window *window = &analysis->explanation.window;
    return window->loop_steps ? &window->all_steps : &none;
}
