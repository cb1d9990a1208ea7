#include "preload/twin/script.h"

#include "preload/base/clock.h"
#include "preload/base/local.h"
#include "preload/twin/channel.h"
#include "preload/twin/twin.h"

#include <stdlib.h>
#include <string.h>

enum verb {
    ISSUE,
    MARK,
    FOLLOW,
    AWAIT_EVENT,
    AWAIT_LANE,
    LAUNCH_GRAPH,
    END_STEP
};

struct kp_twin_action {
    enum verb verb;
    unsigned lane;
    const struct kp_twin_operation *operation; /* that it is for; NULL if the twin's own */
    void *object; /* the host's buffer, a graph, or where an event is */
    bool blocks;
};

/* What the twin keeps for each operation. */
struct fittings {
    void *pageable, *pinned, *event;
};

static struct fittings *fittings;
static void *lane_events[KP_TWIN_LANES];

/* The order that a script's calls so far make sure of. */
struct author {
    struct kp_twin_script *script;
    enum kp_rung rung;
    bool *marked; /* by operation: a later call needs its event */
    struct kp_twin_clock host, lanes[KP_TWIN_LANES];
};

static const struct kp_twin_operation *operation_at(size_t index)
{
    return &kp_twin_steps.operations.items[index];
}

static void fit_operations(void)
{
    fittings = kp_twin_new(kp_twin_steps.operations.count * sizeof *fittings);
    char *pinned =
        kp_twin_api->pin(kp_twin_steps.host_bytes + 256 * kp_twin_steps.operations.count);
    for (size_t i = 0; i < kp_twin_steps.operations.count; i++) {
        const struct kp_twin_transfer *host = &operation_at(i)->host;
        if (!host->size)
            continue;
        fittings[i].pageable = host->data ? host->data : kp_twin_new(host->size);
        fittings[i].pinned =
            pinned ? memcpy(pinned, fittings[i].pageable, host->size) : fittings[i].pageable;
        pinned += pinned ? (host->size + 255) / 256 * 256 : 0;
    }
}

static void put(struct author *author, struct kp_twin_action action)
{
    *KP_TWIN_ADD(*author->script) = action;
}

static bool is_pending(const struct author *author, unsigned lane, uint32_t last)
{
    return last > author->host.last[lane];
}

static void await_all(struct author *author, const struct kp_twin_operation *operation)
{
    for (unsigned lane = 0; lane < kp_twin_steps.lanes; lane++)
        if (is_pending(author, lane, author->lanes[lane].last[lane])) {
            put(author, (struct kp_twin_action){AWAIT_LANE, lane, operation});
            author->host.last[lane] = author->lanes[lane].last[lane];
        }
}

/* A wait for nothing is a call all the same. */
static void await(struct author *author, const struct kp_twin_operation *wait)
{
    size_t before = author->script->count;
    for (unsigned lane = 0; lane < kp_twin_steps.lanes; lane++) {
        uint32_t last = wait->after.last[lane];
        if (!is_pending(author, lane, last))
            continue;
        bool is_whole = last == author->lanes[lane].last[lane];
        author->marked[last - 1] |= !is_whole;
        put(author, (struct kp_twin_action){is_whole ? AWAIT_LANE : AWAIT_EVENT, lane, wait,
                                            &fittings[last - 1].event});
        author->host.last[lane] = last;
    }
    if (author->script->count == before &&
        !is_pending(author, wait->lane, author->lanes[wait->lane].last[wait->lane]))
        put(author, (struct kp_twin_action){AWAIT_LANE, wait->lane, wait});
}

static void issue(struct author *author, size_t index)
{
    const struct kp_twin_operation *operation = operation_at(index);
    struct kp_twin_clock *known = &author->lanes[operation->lane];
    for (unsigned lane = 0; lane < kp_twin_steps.lanes; lane++) {
        uint32_t last = operation->after.last[lane];
        if (last > known->last[lane] && is_pending(author, lane, last)) {
            author->marked[last - 1] = true;
            put(author, (struct kp_twin_action){FOLLOW, operation->lane, operation,
                                                &fittings[last - 1].event});
            known->last[lane] = last;
        }
    }
    bool as_program = author->rung == KP_RUNG_WAITING;
    put(author,
        (struct kp_twin_action){ISSUE, operation->lane, operation,
                                as_program && !operation->host.pinned ? fittings[index].pageable
                                                                      : fittings[index].pinned,
                                as_program && operation->blocks});
    known->last[operation->lane] = (uint32_t)index + 1;
    if (as_program && operation->blocks)
        author->host.last[operation->lane] = (uint32_t)index + 1;
    if (author->marked[index])
        put(author,
            (struct kp_twin_action){MARK, operation->lane, operation, &fittings[index].event});
}

static bool has_wait(size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (!operation_at(i)->command || operation_at(i)->blocks)
            return true;
    return false;
}

static int act(const struct kp_twin_action *action)
{
    switch (action->verb) {
    case ISSUE:
        return kp_twin_api->issue(action->operation, action->lane, action->object, action->blocks);
    case MARK:
        return kp_twin_api->mark(action->object, action->lane);
    case FOLLOW:
        return kp_twin_api->follow(*(void **)action->object, action->lane);
    case AWAIT_EVENT:
        return kp_twin_api->await_event(*(void **)action->object);
    case AWAIT_LANE:
        return kp_twin_api->await_lane(action->lane);
    case LAUNCH_GRAPH:
        return kp_twin_api->launch_graph(action->object);
    default:
        return 0;
    }
}

/* Other lanes branch off the first, and join it again. All that came before is on that one. */
static void write_branches(struct author *author, size_t first, size_t end)
{
    uint32_t branches = 0;
    for (size_t i = first; i < end; i++)
        branches |= (uint32_t)(operation_at(i)->command != NULL) << operation_at(i)->lane & ~1U;
    if (branches)
        put(author, (struct kp_twin_action){MARK, 0, NULL, &lane_events[0]});
    for (unsigned lane = 0; lane < kp_twin_steps.lanes; lane++) {
        author->host.last[lane] = (uint32_t)first;
        if (branches >> lane & 1)
            put(author, (struct kp_twin_action){FOLLOW, lane, NULL, &lane_events[0]});
    }
    for (size_t i = first; i < end; i++)
        if (operation_at(i)->command)
            issue(author, i);
    for (unsigned lane = 0; lane < kp_twin_steps.lanes; lane++)
        if (branches >> lane & 1) {
            put(author, (struct kp_twin_action){MARK, lane, NULL, &lane_events[lane]});
            put(author, (struct kp_twin_action){FOLLOW, 0, NULL, &lane_events[lane]});
        }
}

/* An event is marked before it is known to be needed, so a first draft finds those that are. */
static int make_graph(const struct author *author, size_t first, size_t end, void **graph)
{
    struct kp_twin_script nodes = {0};
    for (int draft = 0; draft < 2; draft++) {
        nodes.count = 0;
        write_branches(&(struct author){&nodes, KP_RUNG_GRAPH, author->marked}, first, end);
    }
    int error = kp_twin_api->begin_graph();
    for (size_t i = 0; i < nodes.count && !error; i++)
        error = act(&nodes.items[i]);
    free(nodes.items);
    int ending = kp_twin_api->end_graph(graph);
    return error ? error : ending;
}

/* The program's own graphs stay as they are, between the twin's. */
static int write_graphs(struct author *author, size_t first, size_t end)
{
    bool has_work = false;
    for (size_t at = first; at <= end; at++) {
        if (at < end && !operation_at(at)->is_graph) {
            has_work |= operation_at(at)->command != NULL;
            continue;
        }
        void *graph = NULL;
        int error = has_work ? make_graph(author, first, at, &graph) : 0;
        if (error)
            return error;
        if (graph)
            put(author, (struct kp_twin_action){LAUNCH_GRAPH, .object = graph});
        if (at < end)
            put(author, (struct kp_twin_action){ISSUE, 0, operation_at(at)});
        first = at + 1;
        has_work = false;
    }
    author->lanes[0].last[0] = (uint32_t)end;
    return 0;
}

static int write_steps(struct author *author)
{
    size_t steps = kp_twin_steps.ends.count;
    author->script->count = 0;
    author->script->paced = true;
    for (size_t step = 0, first = 0, end; step <= steps; step++, first = end) {
        end = step < steps ? kp_twin_steps.ends.items[step] : kp_twin_steps.operations.count;
        int error = author->rung == KP_RUNG_GRAPH ? write_graphs(author, first, end) : 0;
        if (error)
            return error;
        for (size_t i = first; i < end && author->rung != KP_RUNG_GRAPH; i++)
            if (operation_at(i)->command)
                issue(author, i);
            else if (author->rung == KP_RUNG_WAITING)
                await(author, operation_at(i));
        bool waits = has_wait(first, end);
        if ((waits && author->rung != KP_RUNG_WAITING) || step == 0 || step + 1 >= steps)
            await_all(author, end ? operation_at(end - 1) : NULL);
        if (step < steps) {
            author->script->paced &= waits;
            put(author, (struct kp_twin_action){END_STEP});
        }
    }
    return 0;
}

int kp_twin_write_script(struct kp_twin_script *script, enum kp_rung rung)
{
    if (!fittings)
        fit_operations();
    bool *marked = kp_twin_new(kp_twin_steps.operations.count);
    if (rung != KP_RUNG_GRAPH)
        write_steps(&(struct author){script, rung, marked});
    int error = write_steps(&(struct author){script, rung, marked});
    free(marked);
    return error;
}

void kp_twin_play(const struct kp_twin_script *script, uint64_t *times, bool traced)
{
    *times++ = kp_now();
    for (const struct kp_twin_action *action = script->items;
         action < script->items + script->count; action++) {
        struct kp_call_record stacks = {0};
        if (traced && action->operation) {
            stacks.python_stack = action->operation->python_stack;
            stacks.native_stack = action->operation->native_stack;
            kp_local.tap = &stacks;
        }
        int error = act(action);
        kp_local.tap = NULL;
        if (error)
            kp_twin_must(error, "running the step");
        if (action->verb == END_STEP)
            *times++ = kp_now();
    }
}
