/* The device's edges: stream order, events, and which operations each call waits for. */
#include "analyzer/explain/graph/graph.h"

#include "analyzer/explain/host/scalars.h"

#include <string.h>

enum {
    FRONTIER_SIZE = 8,         /* queues; it bounds the links of a wait for many streams */
    SKEW_NS = 10000,           /* by which the two clocks may disagree */
    DEEP_QUEUE = 256,          /* operations; a queue fills at about a thousand */
    LONGEST_WAKE_NS = 1000000, /* two threads leave an idle state; seen to take up to 870 µs */
    RECENT_NOTICES = 16, /* a result, its download, and the next inputs may all lie in one gap */
    WAKE_DIVISOR = 8, /* after a long wait, host work of this share of it does not hide the wait */
    SLOW_CALL_FACTOR = 2, /* times a launch's cost: more than its usual spread */
    GRAPH_LOOK_BACK = 16, /* nodes; it keeps the work linear in a wide graph */
};

/* The last operations of some work: one for each queue, the latest to finish if there are many. */
struct frontier {
    uint32_t operations[FRONTIER_SIZE];
    uint32_t count;
    uint32_t untimed; /* the last call, plus one, whose work has no device times */
};

struct context {
    struct frontier all, blocking, legacy;
    uint32_t settled, blocking_settled; /* the calls before these are known to have finished */
};

struct stream {
    struct frontier frontier;
    struct context *context;
    enum kp_stream_kind kind;
    bool unordered; /* its work is taken to follow whatever had ended there when it started */
    uint32_t settled;
};

struct linker {
    struct kp_graph *graph;
    const struct kp_operation *operations;
    struct stream *streams;
    KP_ARRAY(struct frontier) events;
    struct kp_map event_numbers, stream_of_queue;
    uint32_t submitted, finished; /* counts of operations */
    uint32_t untimed_run;         /* untimed submissions since the last wait */
    /* The last operations that a host function is queued behind, the latest first. */
    uint32_t notified[RECENT_NOTICES];
    size_t notices;
    int64_t slow_call_ns;
    struct frontier wait_list; /* the work behind the current call's dependencies */
    size_t next_dependency;
};

static void add(const struct linker *linker, struct frontier *frontier, uint32_t index)
{
    const struct kp_operation *operations = linker->operations;
    uint32_t slot = 0, earliest = 0;
    for (; slot < frontier->count &&
           kp_queue_of(&operations[frontier->operations[slot]]) != kp_queue_of(&operations[index]);
         slot++)
        if (operations[frontier->operations[slot]].end <
            operations[frontier->operations[earliest]].end)
            earliest = slot;
    if (slot == frontier->count && slot < FRONTIER_SIZE) {
        frontier->operations[frontier->count++] = index;
        return;
    }
    slot = slot == FRONTIER_SIZE ? earliest : slot;
    if (operations[frontier->operations[slot]].end <= operations[index].end)
        frontier->operations[slot] = index;
}

static void merge(const struct linker *linker, struct frontier *into, const struct frontier *from)
{
    for (uint32_t i = 0; i < from->count; i++)
        add(linker, into, from->operations[i]);
    into->untimed = KP_MAX(into->untimed, from->untimed);
}

/* All that new work on the stream has to wait for. */
static struct frontier ahead_of(const struct linker *linker, const struct stream *stream)
{
    struct frontier ahead = stream->frontier;
    if (stream->kind != KP_STREAM_INDEPENDENT)
        merge(linker, &ahead,
              stream->kind == KP_STREAM_LEGACY ? &stream->context->blocking
                                               : &stream->context->legacy);
    return ahead;
}

static void enqueue(const struct linker *linker, struct stream *stream, const struct frontier *work)
{
    stream->frontier = *work;
    merge(linker, &stream->context->all, work);
    if (stream->kind != KP_STREAM_INDEPENDENT)
        merge(linker,
              stream->kind == KP_STREAM_LEGACY ? &stream->context->legacy
                                               : &stream->context->blocking,
              work);
}

/* Links to those operations that had finished by `time`. One that had not was not waited for,
 * whatever the rules say, unless it is just ahead on `queue`, where kernels may overlap. */
static struct kp_links link_to(const struct linker *linker, const struct frontier *frontier,
                               int64_t time, const struct kp_operation *queue)
{
    struct kp_links links = {(uint32_t)linker->graph->links.count, 0};
    for (uint32_t i = 0; i < frontier->count; i++) {
        const struct kp_operation *operation = &linker->operations[frontier->operations[i]];
        if (operation->end <= time ||
            (queue && kp_queue_of(queue) == kp_queue_of(operation) && operation->start <= time)) {
            KP_PUSH(linker->graph->links, frontier->operations[i]);
            links.count++;
        }
    }
    return links;
}

/* A graph's own edges are not recorded. Each node is taken to follow the one that ended last. */
static uint32_t preceding_node(const struct linker *linker, const uint32_t *nodes, uint32_t at)
{
    const struct kp_operation *operations = linker->operations, *node = &operations[nodes[at]];
    uint32_t best = KP_NONE;
    for (uint32_t i = at; i-- && at - i <= GRAPH_LOOK_BACK;) {
        const struct kp_operation *other = &operations[nodes[i]];
        if (other->call != KP_NONE &&
            (other->end <= node->start || kp_queue_of(other) == kp_queue_of(node)) &&
            (best == KP_NONE || other->end > operations[best].end))
            best = nodes[i];
    }
    return best;
}

static void link_operations(struct linker *linker, const struct kp_call *call,
                            const uint32_t *nodes, uint32_t count)
{
    struct stream *own = &linker->streams[call->stream];
    struct frontier ahead = ahead_of(linker, own);
    struct frontier work = {.untimed = KP_MAX(own->frontier.untimed, linker->wait_list.untimed)};
    for (uint32_t at = 0; at < count; at++) {
        const struct kp_operation *operation = &linker->operations[nodes[at]];
        struct kp_links *links = &linker->graph->operations[nodes[at]].ahead;
        if (operation->call == KP_NONE) {
            struct stream *stream =
                &linker->streams[kp_map_get(&linker->stream_of_queue, kp_queue_of(operation))];
            *links = link_to(linker, &stream->frontier, operation->start, operation);
            struct frontier later = stream->frontier;
            add(linker, &later, nodes[at]);
            enqueue(linker, stream, &later);
            continue;
        }
        uint32_t before = preceding_node(linker, nodes, at);
        *links = link_to(linker, before == KP_NONE ? &ahead : &(struct frontier){{before}, 1, 0},
                         operation->start, operation);
        links->count += link_to(linker, &linker->wait_list, operation->start + SKEW_NS, NULL).count;
        add(linker, &work, nodes[at]);
        if (call->category == KP_LAUNCH || call->category == KP_FLUSH)
            kp_map_put(&linker->stream_of_queue, kp_queue_of(operation), call->stream);
    }
    if (work.count && own->unordered)
        merge(linker, &work, &own->frontier);
    if (work.count)
        enqueue(linker, own, &work);
}

static struct frontier *event_of(struct linker *linker, uint64_t handle)
{
    uint32_t number = kp_map_number(&linker->event_numbers, handle);
    if (number > linker->events.count)
        KP_PUSH(linker->events, (struct frontier){0});
    return &linker->events.items[number - 1];
}

static void read_wait_list(struct linker *linker, const struct kp_call *call)
{
    const struct kp_timeline *timeline = linker->graph->timeline;
    linker->wait_list = (struct frontier){0};
    for (size_t i = linker->next_dependency; i < timeline->dependencies.count; i++) {
        const struct kp_dependency *dependency = &timeline->dependencies.items[i];
        if (dependency->start > call->start)
            break;
        if (dependency->start < call->start)
            linker->next_dependency++;
        else if (dependency->thread == call->thread)
            merge(linker, &linker->wait_list, event_of(linker, dependency->event));
    }
}

static void signal_event(struct linker *linker, uint32_t index, const struct kp_call *call)
{
    const struct stream *stream = &linker->streams[call->stream];
    struct frontier *event = event_of(linker, kp_signalled_event(call));
    *event = stream->unordered && call->operation != KP_NONE
                 ? (struct frontier){{call->operation}, 1, 0}
                 : stream->frontier;
    if (linker->graph->calls[index].blocking)
        event->untimed = 0;
}

static void link_wait(struct linker *linker, uint32_t index, const struct kp_call *call)
{
    struct kp_call_node *node = &linker->graph->calls[index];
    struct stream *stream = &linker->streams[call->stream];
    struct context *context = stream->context;
    bool on_event = call->category == KP_SYNC_EVENT || call->category == KP_POLL_EVENT;
    struct frontier awaited = kp_waits_for_context(call) ? context->all
                              : on_event                 ? *event_of(linker, call->object)
                                                         : ahead_of(linker, stream);
    int64_t skew = KP_MIN(linker->graph->timeline->skew * 2, SKEW_NS);
    node->blocking = true;
    node->awaited = link_to(linker, &awaited, call->end + skew, NULL);
    node->awaited.count += link_to(linker, &linker->wait_list, call->end + skew, NULL).count;
    awaited.untimed = KP_MAX(awaited.untimed, linker->wait_list.untimed);

    uint32_t *settled = kp_waits_for_context(call)         ? &context->settled
                        : stream->kind == KP_STREAM_LEGACY ? &context->blocking_settled
                                                           : &stream->settled;
    node->unattributed = awaited.untimed > (on_event ? 0 : KP_MAX(*settled, context->settled));
    if (!on_event)
        *settled = index;
    linker->untimed_run = 0;
}

/* A full queue holds a call until some earlier operation ends. CUPTI reports it for some calls;
 * a slow call behind a deep queue is the same thing unreported. */
static void link_throttle(struct linker *linker, uint32_t index, const struct kp_call *call)
{
    struct kp_graph *graph = linker->graph;
    struct kp_call_node *node = &graph->calls[index];
    bool slow = call->stream && call->end - call->start > linker->slow_call_ns && !node->compiling;
    node->unattributed = slow && linker->untimed_run >= DEEP_QUEUE;
    while (linker->finished < linker->submitted &&
           linker->operations[graph->order[linker->finished]].end <= call->end)
        linker->finished++;
    bool deep = linker->submitted - linker->finished >= DEEP_QUEUE;
    node->throttled = (node->throttled || (slow && deep)) && linker->finished;
    if (node->throttled)
        node->awaited =
            link_to(linker, &(struct frontier){{graph->order[linker->finished - 1]}, 1, 0},
                    call->end, NULL);
}

static void note_notice(struct linker *linker, uint32_t operation)
{
    if (linker->notices && linker->notified[0] == operation)
        return;
    memmove(linker->notified + 1, linker->notified, sizeof linker->notified - sizeof operation);
    linker->notified[0] = operation;
    linker->notices = KP_MIN(linker->notices + 1, RECENT_NOTICES);
}

/* Whether the gap outlasts the operation, and ends soon after it. */
static bool ends_with(const struct linker *linker, struct kp_stretch gap, uint32_t operation)
{
    int64_t finish = linker->operations[operation].end;
    int64_t asleep = finish - gap.start, waking = gap.end - finish;
    return waking >= 0 && asleep * 2 >= waking &&
           waking <= KP_MAX(LONGEST_WAKE_NS, asleep / WAKE_DIVISOR);
}

/* The operation whose time in flight accounts for the sleep that samples show, or KP_NONE. */
static uint32_t find_sampled_sleep(const struct linker *linker, struct kp_stretch gap,
                                   const struct kp_mixture *mixture)
{
    const struct kp_graph *graph = linker->graph;
    uint32_t awaited = KP_NONE;
    int64_t longest = 0;
    for (const uint32_t *at = linker->notified; at < linker->notified + linker->notices; at++) {
        int64_t finish = linker->operations[*at].end;
        int64_t submitted = graph->timeline->calls.items[graph->operations[*at].submitter].start;
        int64_t in_flight = finish - KP_MAX(submitted, gap.start);
        /* One that was submitted late in the gap is not what the thread spent the gap on. */
        if (finish <= gap.end && in_flight > longest && in_flight * 2 >= finish - gap.start)
            awaited = *at, longest = in_flight;
    }
    if (awaited == KP_NONE)
        return KP_NONE;
    double blocked =
        mixture ? kp_share_in_state(mixture, KP_BLOCKED) * (double)(gap.end - gap.start) : 0;
    if (kp_is_telling(mixture) && blocked * 2 >= (double)longest && blocked <= 2 * (double)longest)
        return awaited;
    return blocked > 0 && ends_with(linker, gap, awaited) ? awaited : KP_NONE;
}

/* JAX blocks on a condition variable that a host function signals. Without samples of the threads'
 * states, that is guessed from when a gap ends. */
static void link_sleep(struct linker *linker, uint32_t index)
{
    struct kp_call_node *node = &linker->graph->calls[index];
    const struct kp_timeline *timeline = linker->graph->timeline;
    if (!linker->notices || node->after == KP_NONE)
        return;
    struct kp_stretch gap = {timeline->calls.items[node->after].end, node->entry};
    uint32_t last = linker->graph->order[linker->submitted - 1];
    if (timeline->samples.count && !timeline->tool)
        node->slept_on =
            find_sampled_sleep(linker, gap, kp_mixture_of(linker->graph->gaps, node->after, index));
    else if (last == linker->notified[0] && ends_with(linker, gap, last))
        node->slept_on = last;
}

static void link_call(struct linker *linker, uint32_t index, const struct kp_call *call)
{
    struct kp_call_node *node = &linker->graph->calls[index];
    struct stream *stream = &linker->streams[call->stream];
    if (!node->merged)
        link_sleep(linker, index);
    if (!kp_took_effect(call))
        return;
    if (node->blocking || kp_blocks(call)) {
        node->throttled = false;
        link_wait(linker, index, call);
        return;
    }
    link_throttle(linker, index, call);
    if (call->operation == KP_NONE)
        merge(linker, &stream->frontier, &linker->wait_list);
    if (call->category == KP_EVENT_RECORD) {
        struct frontier ahead =
            call->flags & KP_ALL_STREAMS ? stream->context->all : ahead_of(linker, stream);
        *event_of(linker, call->object) = ahead;
    } else if (call->category == KP_STREAM_WAIT && call->flags & KP_ALL_STREAMS) {
        for (size_t i = 0; i < linker->graph->timeline->streams.count; i++)
            if (linker->streams[i].context == stream->context)
                merge(linker, &linker->streams[i].frontier, event_of(linker, call->object));
    } else if (call->category == KP_STREAM_WAIT) {
        merge(linker, &stream->frontier, event_of(linker, call->object));
    } else if (call->category == KP_HOST_FUNCTION && linker->submitted) {
        uint32_t last = linker->graph->order[linker->submitted - 1];
        for (uint32_t i = 0; i < stream->frontier.count; i++)
            if (stream->frontier.operations[i] == last)
                note_notice(linker, last);
    }
}

/* Marks the calls in which CUPTI saw compiling or a full queue. */
static void apply_overheads(struct kp_graph *graph)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = graph->timeline;
    int64_t *counted_until = KP_NEW(&scratch, int64_t, timeline->threads.count);
    struct kp_call_finder finder = kp_call_finder(timeline, &scratch);
    KP_EACH (overhead, timeline->overheads) {
        uint32_t index = kp_last_call_before(&finder, overhead->thread, overhead->start);
        if (index == KP_NONE || overhead->start >= timeline->calls.items[index].end)
            continue;
        if (overhead->kind == KP_OVERHEAD_QUEUE_FULL)
            graph->calls[index].throttled = true;
        if (overhead->kind != KP_OVERHEAD_JIT && overhead->kind != KP_OVERHEAD_LAZY_LOAD)
            continue;
        int64_t *until = &counted_until[overhead->thread]; /* these records nest */
        graph->calls[index].compiling += KP_MAX(overhead->end - KP_MAX(overhead->start, *until), 0);
        *until = KP_MAX(*until, overhead->end);
    }
}

void kp_link_streams(struct kp_graph *graph, const uint8_t *roles, const struct kp_costs *costs)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(context_numbers);
    const struct kp_timeline *timeline = graph->timeline;
    struct linker linker = {
        .graph = graph,
        .operations = timeline->operations.items,
        .streams = KP_NEW(&scratch, struct stream, timeline->streams.count),
        .slow_call_ns =
            SLOW_CALL_FACTOR * (costs->ns[KP_COST_LAUNCH] + costs->ns[KP_COST_PROBE_LAUNCH]),
    };
    struct context *contexts = KP_NEW(&scratch, struct context, timeline->streams.count);
    for (size_t i = timeline->streams.count; i--;) {
        /* Calls that name no stream count as being in the first context that was used. */
        const struct kp_stream_record *stream = &timeline->streams.items[i];
        uint64_t context = i || timeline->streams.count == 1 ? stream->context : stream[1].context;
        linker.streams[i].context = &contexts[kp_map_number(&context_numbers, context) - 1];
        linker.streams[i].kind = KP_MIN(stream->kind, KP_STREAM_INDEPENDENT);
        linker.streams[i].unordered = stream->kind == KP_STREAM_UNORDERED;
    }
    apply_overheads(graph);

    for (uint32_t index = 0; index < timeline->calls.count; index++) {
        const struct kp_call *call = &timeline->calls.items[index];
        read_wait_list(&linker, call);
        link_call(&linker, index, call);
        uint32_t first = linker.submitted;
        linker.submitted = graph->order_starts[index + 1];
        if (linker.submitted > first)
            link_operations(&linker, call, graph->order + first, linker.submitted - first);
        /* On a CPU, the call that hands a kernel over may run it too. */
        if (call->category == KP_FLUSH && call->flags & KP_BLOCKING)
            link_wait(&linker, index, call);
        if (kp_is_untimed_launch(call) && call->flags & KP_BLOCKING)
            graph->calls[index].unattributed = true;

        if (call->flags & KP_DRAWS ||
            (kp_is_untimed_work(call) && !graph->calls[index].blocking &&
             (call->level >= KP_LEVEL_TIMED || !kp_is_scalar_role(roles[index])))) {
            struct frontier work = linker.streams[call->stream].frontier;
            work.untimed = index + 1;
            enqueue(&linker, &linker.streams[call->stream], &work);
            linker.untimed_run++;
        }
        if (kp_signalled_event(call))
            signal_event(&linker, index, call);
    }
    free(linker.events.items);
    kp_map_deinit(&linker.event_numbers);
    kp_map_deinit(&linker.stream_of_queue);
}
