#include "preload/cuda/twin/holdings.h"

#include "preload/cuda/driver_queries.h"
#include "preload/cuda/twin/commands.h"
#include "preload/twin/channel.h"
#include "preload/twin/memory.h"

#include <dlfcn.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct allocation {
    uint64_t address, size;
    uint64_t context, print;
    unsigned flags;
    bool is_private;
};

struct graph {
    uint64_t executable;
    bool calls_host;
};

static void *allocations, *graphs;
static struct kp_twin_call sharing; /* the first call that shared anything, if its row is set */

static struct {
    struct allocation *items;
    size_t count;
} pinned;

static bool is_sharing(const char *name)
{
    return kp_starts_with(name, "cuIpc") || strstr(name, "Export") || strstr(name, "Import");
}

static void refuse_sharing(void)
{
    if (sharing.row)
        kp_twin_refuse(kp_twin_print(&sharing.record),
                       "the program shares GPU memory or events by IPC (%s), so another process "
                       "might see what the twin does",
                       sharing.row->name);
}

static void watch(const struct allocation *allocation)
{
    if (allocation->flags & KP_MANAGED)
        kp_twin_refuse(allocation->print,
                       "the program has managed memory, which the host may change unseen");
    if (allocation->flags & KP_PINNED && !allocation->is_private)
        *KP_TWIN_ADD(pinned) = *allocation;
    else if (!(allocation->flags & KP_PINNED) && allocation->context == (uint64_t)kp_twin_context)
        kp_twin_watch(allocation->address, allocation->size);
}

/* Memory that went with its context was never freed by a call. */
static void watch_node(const void *node, VISIT visit, int depth)
{
    (void)depth;
    const struct allocation *allocation = *(struct allocation *const *)node;
    if ((visit == postorder || visit == leaf) &&
        kp_query_memory(allocation->address) != KP_MEMORY_PAGEABLE)
        watch(allocation);
}

void kp_watch_holdings(void)
{
    refuse_sharing();
    twalk(allocations, watch_node);
}

bool kp_is_in_host_holding(uint64_t address)
{
    for (const struct allocation *each = pinned.items; each < pinned.items + pinned.count; each++)
        if (address - each->address < each->size)
            return true;
    return false;
}

static bool has_host_node(CUgraph graph) // NOLINT(misc-no-recursion): as deep as graphs nest
{
    size_t count = 0;
    if (KP_CU(cuGraphGetNodes, graph, NULL, &count) || !count)
        return false;
    CUgraphNode *nodes = kp_twin_new(count * sizeof(CUgraphNode));
    bool found = KP_CU(cuGraphGetNodes, graph, nodes, &count);
    for (size_t i = 0; i < count && !found; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUgraph child;
        KP_CU(cuGraphNodeGetType, nodes[i], &type);
        found = type == CU_GRAPH_NODE_TYPE_HOST ||
                (type == CU_GRAPH_NODE_TYPE_GRAPH &&
                 !KP_CU(cuGraphChildGraphNodeGetGraph, nodes[i], &child) && has_host_node(child));
    }
    free(nodes);
    return found;
}

bool kp_graph_calls_host(uint64_t executable)
{
    const struct graph *graph = kp_twin_find(&graphs, executable);
    return graph && graph->calls_host;
}

/* Each cuDNN handle has a few pinned bytes, whose address goes into some of its kernels' arguments.
 * The program never sees them. */
static bool is_private(const void *caller)
{
    Dl_info found;
    return dladdr(*(void *const *)caller, &found) && found.dli_fname &&
           kp_starts_with(basename(found.dli_fname), "libcudnn");
}

static void note_allocation(const struct kp_twin_call *call, const uint64_t *arguments,
                            const void *caller)
{
    const struct kp_call_record *record = &call->record;
    struct allocation *allocation =
        kp_twin_entry(&allocations, record->destination, sizeof *allocation);
    bool is_pitched = strchr(call->row->signature, 'M');
    *allocation = (struct allocation){
        record->destination,
        is_pitched ? *(const size_t *)arguments[1] * arguments[3] : record->bytes,
        kp_query_context(),
        kp_twin_print(record),
        call->row->traits,
        call->row->traits & KP_PINNED && is_private(caller)};
    if (call->captured)
        watch(allocation);
}

/* Mapped ranges are unmapped several at a time. */
static void note_free(const struct kp_call_record *record)
{
    const struct allocation *allocation;
    uint64_t address = record->destination;
    do {
        allocation = kp_twin_find(&allocations, address);
        uint64_t size = allocation ? allocation->size : 0;
        kp_twin_forget(&allocations, address);
        address += size;
    } while (allocation && address < record->destination + record->bytes);
}

void kp_note_holdings(const struct kp_twin_call *call, const uint64_t *arguments,
                      const void *caller)
{
    const struct kp_driver_call *row = call->row;
    /* These two give handles to physical memory, and no addresses. */
    bool is_handle =
        kp_starts_with(row->name, "cuMemCreate") || kp_starts_with(row->name, "cuMemRelease");
    if (row->category == KP_ALLOC && call->record.bytes && !is_handle) {
        note_allocation(call, arguments, caller);
    } else if (row->category == KP_FREE && !call->captured && !is_handle) {
        note_free(&call->record);
    } else if (row->traits & KP_MAKES_GRAPH) {
        struct graph *graph = kp_twin_entry(&graphs, call->record.object, sizeof *graph);
        graph->calls_host = has_host_node((CUgraph)arguments[1]);
    } else if (row->category == KP_OTHER && !sharing.row && is_sharing(row->name)) {
        sharing = *call;
        if (call->captured)
            refuse_sharing();
    }
}
