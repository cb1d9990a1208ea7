/* Operations that start long after all that the recorded order makes them wait for. Each either
 * follows work on another stream, by an event that was not recorded or for want of room on the
 * device, or is held by something that the trace does not show. */
#include "analyzer/explain/graph/graph.h"

enum {
    LATE_NS = 100000, /* ten times what starting a kernel takes */
    RELEASE_NS =
        25000, /* from a kernel's end to the start of one that awaits it on another stream */
    HELD_NS = 1000000,  /* longer than a device takes to wake from idling */
    MOST_RELEASERS = 64 /* it keeps the work linear where many operations end together */
};

struct ending {
    int64_t time;
    uint32_t operation;
};

typedef KP_ARRAY(struct ending) endings;

static int compare_endings(const void *left, const void *right)
{
    const struct ending *a = left, *b = right;
    return a->time != b->time ? KP_ORDER(a->time, b->time) : KP_ORDER(a->operation, b->operation);
}

static endings list_endings(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    endings all = {KP_NEW(pool, struct ending, timeline->operations.count),
                   timeline->operations.count, timeline->operations.count};
    for (uint32_t i = 0; i < all.count; i++)
        all.items[i] = (struct ending){timeline->operations.items[i].end, i};
    KP_SORT(all, compare_endings);
    return all;
}

/* The earlier submission on its device that ended just before the operation started, or KP_NONE.
 * The first `ended` endings are no later than that start. */
static uint32_t find_releaser(const struct kp_graph *graph, const endings *all, size_t ended,
                              uint32_t index)
{
    const struct kp_operation *operations = graph->timeline->operations.items;
    for (size_t at = ended; at-- && ended - at <= MOST_RELEASERS &&
                            all->items[at].time >= operations[index].start - RELEASE_NS;) {
        uint32_t other = all->items[at].operation;
        if (operations[other].device == operations[index].device &&
            graph->operations[other].submitter < graph->operations[index].submitter)
            return other;
    }
    return KP_NONE;
}

static void add_link(struct kp_graph *graph, struct kp_links *links, uint32_t operation)
{
    struct kp_links longer = {(uint32_t)graph->links.count, links->count + 1};
    KP_EACH_LINK (link, graph, *links)
        KP_PUSH(graph->links, link);
    KP_PUSH(graph->links, operation);
    *links = longer;
}

/* When its call had returned and those ahead of it had ended. */
static int64_t ready_time(const struct kp_graph *graph, const struct kp_operation_node *node)
{
    int64_t ready = graph->timeline->calls.items[node->submitter].end;
    KP_EACH_LINK (link, graph, node->ahead)
        ready = KP_MAX(ready, graph->timeline->operations.items[link].end);
    return ready;
}

/* A host that is not ahead loses nothing for as long as it has more to submit. */
static int64_t hold_of(const struct kp_graph *graph, uint32_t index, int64_t ready)
{
    const struct kp_timeline *timeline = graph->timeline;
    const struct kp_call *calls = timeline->calls.items;
    uint32_t submitter = graph->operations[index].submitter;
    int64_t start = timeline->operations.items[index].start;
    if (ready == calls[submitter].end)
        for (uint32_t at = kp_first_call_from(timeline, start); at-- > submitter;)
            if (kp_submits(&calls[at]))
                return start - KP_MAX(calls[at].start, ready);
    return start - ready;
}

void kp_link_holds(struct kp_graph *graph)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = graph->timeline;
    endings all = {0};
    size_t ended = 0;
    for (uint32_t index = 0; index < timeline->operations.count; index++) {
        struct kp_operation_node *node = &graph->operations[index];
        int64_t ready = ready_time(graph, node);
        int64_t lateness = timeline->operations.items[index].start - ready;
        if (lateness < LATE_NS)
            continue;
        if (!all.items)
            all = list_endings(timeline, &scratch);
        while (ended < all.count &&
               all.items[ended].time <= timeline->operations.items[index].start)
            ended++;
        uint32_t releaser = find_releaser(graph, &all, ended, index);
        enum kp_api api =
            timeline->functions.items[timeline->calls.items[node->submitter].function].api;
        /* OpenCL's and OpenGL's drivers may keep work back until the program flushes its queue. */
        if (releaser != KP_NONE)
            add_link(graph, &node->ahead, releaser);
        else if (lateness >= HELD_NS && api != KP_API_OPENCL && api != KP_API_OPENGL)
            node->hold = hold_of(graph, index, ready);
    }
}
