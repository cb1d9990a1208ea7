#include "analyzer/explain/ledger.h"

#include "analyzer/explain/scalars.h"

const struct kp_account_description kp_account_descriptions[KP_ACCOUNT_COUNT] = {
#define DESCRIBE(id, name, meaning) {name, meaning},
    KP_ACCOUNTS(DESCRIBE)};

/* A moment on the path. */
struct place {
    enum {
        EXIT,
        SUBMIT,
        FINISH,
        NOWHERE
    } moment;
    uint32_t index;
};

struct walk {
    struct kp_ledger *ledger;
    const struct kp_graph *graph;
    const struct kp_window *window;
    const uint8_t *roles;
    int64_t cursor;    /* everything later has been charged */
    size_t steps_left; /* those that are not wholly later than the cursor */
    uint32_t first_launch;
    int64_t long_wait_ns;
    bool behind_long_wait; /* the next blocking call on the path really waited for untimed work */
    int64_t since_submission;
};

/* Moves the cursor back to `time`, and returns how much of the way lay inside steps. */
static int64_t retreat(struct walk *walk, int64_t time)
{
    int64_t inside = 0;
    for (; walk->steps_left && time < walk->cursor; walk->steps_left--) {
        const struct kp_step *step = &walk->window->steps.items[walk->steps_left - 1];
        inside += KP_MAX(KP_MIN(walk->cursor, step->finish) - KP_MAX(time, step->start), 0);
        if (step->start < time)
            break;
    }
    walk->cursor = KP_MIN(walk->cursor, time);
    return inside;
}

static int64_t take(struct walk *walk, int64_t *from, int64_t amount, enum kp_account account)
{
    amount = KP_MAX(KP_MIN(amount, *from), 0);
    walk->ledger->ns[account] += amount;
    *from -= amount;
    return amount;
}

/* Charges the way back to `time`, less the probe's part. Returns what the account got. */
static int64_t charge(struct walk *walk, int64_t time, enum kp_account account, int64_t probe)
{
    int64_t amount = retreat(walk, time);
    take(walk, &amount, probe, KP_ACCOUNT_PROBE);
    walk->ledger->ns[account] += amount;
    if (account <= KP_ACCOUNT_DRIVER)
        walk->since_submission += amount;
    return amount;
}

static enum kp_account account_of_call(const struct walk *walk, uint32_t index)
{
    const struct kp_call *call = &walk->graph->timeline->calls.items[index];
    const struct kp_call_node *node = &walk->graph->calls[index];
    if (node->unattributed)
        return KP_ACCOUNT_UNATTRIBUTED;
    if (kp_is_scalar_role(walk->roles[index]))
        return KP_ACCOUNT_SCALAR;
    if (kp_is_sync(call) || kp_is_poll(call))
        return KP_ACCOUNT_SYNC;
    switch (call->category) {
    case KP_COPY:
        /* Queueing a copy is a launch; only a blocking one moves data inside the call. */
        return node->blocking ? KP_ACCOUNT_COPY : KP_ACCOUNT_LAUNCH;
    case KP_LAUNCH:
    case KP_GRAPH_LAUNCH:
    case KP_HOST_FUNCTION:
    case KP_MEMSET:
        return KP_ACCOUNT_LAUNCH;
    case KP_ALLOC:
    case KP_FREE:
        return KP_ACCOUNT_ALLOC;
    case KP_LOAD:
        return KP_ACCOUNT_COMPILE;
    default:
        return KP_ACCOUNT_DRIVER;
    }
}

static int64_t submit_time(const struct kp_graph *graph, uint32_t index)
{
    return graph->calls[index].entry + graph->measured.calls[index].lead;
}

#define PROBE(table, field) \
    (graph->measured.table[index].field - graph->untraced.table[index].field)

static struct place back_from_exit(struct walk *walk, uint32_t index)
{
    const struct kp_graph *graph = walk->graph;
    const struct kp_call_node *node = &graph->calls[index];
    enum kp_account account = account_of_call(walk, index);
    if (node->blocking || node->unattributed) {
        walk->behind_long_wait =
            node->unattributed &&
            graph->timeline->calls.items[index].end - node->entry > walk->long_wait_ns;
        walk->since_submission = 0;
    }
    if (node->held_by != KP_NONE) {
        charge(walk, graph->timeline->operations.items[node->held_by].end, account,
               PROBE(calls, wake));
        return (struct place){FINISH, node->held_by};
    }
    charge(walk, submit_time(graph, index), account, PROBE(calls, tail));
    return (struct place){SUBMIT, index};
}

static struct place back_from_submit(struct walk *walk, uint32_t index)
{
    const struct kp_graph *graph = walk->graph;
    const struct kp_timeline *timeline = graph->timeline;
    const struct kp_call *call = &timeline->calls.items[index];
    const struct kp_call_node *node = &graph->calls[index];
    struct kp_ledger *ledger = walk->ledger;
    if (walk->behind_long_wait && kp_submits(call)) {
        ledger->overlappable += walk->since_submission;
        walk->since_submission = 0;
    }

    enum kp_account account = account_of_call(walk, index);
    int64_t lead = retreat(walk, node->entry);
    take(walk, &lead, PROBE(calls, lead), KP_ACCOUNT_PROBE);
    ledger->startup += take(walk, &lead, node->compiling, KP_ACCOUNT_COMPILE);
    ledger->ns[account] += lead;
    walk->since_submission += account <= KP_ACCOUNT_DRIVER ? lead : 0;

    struct place before = {EXIT, node->after};
    int64_t time = walk->window->steps.items[0].start;
    if (node->slept_on != KP_NONE) {
        before = (struct place){FINISH, node->slept_on};
        time = timeline->operations.items[node->slept_on].end;
    } else if (node->after != KP_NONE) {
        time = timeline->calls.items[node->after].end;
    } else {
        before.moment = NOWHERE;
    }
    int64_t gap = charge(walk, time, KP_ACCOUNT_PROGRAM, PROBE(calls, gap));
    if (index <= walk->first_launch || call->category == KP_INIT || call->category == KP_LOAD ||
        call->category == KP_UNLOAD || node->compiling)
        ledger->startup += gap + (account <= KP_ACCOUNT_DRIVER ? lead : 0);
    return before;
}

static struct place back_from_finish(struct walk *walk, uint32_t index)
{
    const struct kp_graph *graph = walk->graph;
    const struct kp_operation *operations = graph->timeline->operations.items;
    const struct kp_operation *operation = &operations[index];
    const struct kp_operation_node *node = &graph->operations[index];

    /* The operations of a scalar access or an argument upload are part of what those cost. */
    uint8_t role = operation->call == KP_NONE ? KP_ROLE_NONE : walk->roles[operation->call];
    enum kp_account running =
        operation->kind == KP_OPERATION_KERNEL ? KP_ACCOUNT_KERNEL : KP_ACCOUNT_COPY;
    enum kp_account starting = KP_ACCOUNT_LATENCY;
    if (kp_is_scalar_role(role))
        running = starting = KP_ACCOUNT_SCALAR;
    else if (role == KP_ROLE_ARGUMENTS)
        running = KP_ACCOUNT_LAUNCH;

    int64_t ran = charge(walk, operation->start, running, 0);
    if (running == KP_ACCOUNT_KERNEL)
        walk->ledger->kernel_by_shape[operation->shape] += ran;
    if (node->held_by == KP_NONE) {
        charge(walk, submit_time(graph, node->submitter), starting, 0);
        return (struct place){SUBMIT, node->submitter};
    }
    int64_t gap = charge(walk, operations[node->held_by].end, starting, PROBE(operations, gap));
    if (starting == KP_ACCOUNT_LATENCY)
        walk->ledger->queued_latency += gap;
    return (struct place){FINISH, node->held_by};
}

/* The last thing to end among the calls before `end` and their operations. */
static struct place last_to_end(const struct kp_graph *graph, uint32_t end, int64_t *time)
{
    const struct kp_timeline *timeline = graph->timeline;
    struct place last = {NOWHERE, 0};
    *time = 0;
    for (uint32_t i = 0; i < end; i++)
        if (timeline->calls.items[i].end >= *time && !graph->calls[i].merged)
            *time = timeline->calls.items[i].end, last = (struct place){EXIT, i};
    for (uint32_t i = 0; i < timeline->operations.count; i++)
        if (timeline->operations.items[i].end > *time && graph->operations[i].submitter < end)
            *time = timeline->operations.items[i].end, last = (struct place){FINISH, i};
    return last;
}

void kp_write_ledger(struct kp_ledger *ledger, const struct kp_graph *graph,
                     const struct kp_window *window, const uint8_t *roles,
                     const struct kp_costs *costs, struct kp_pool *pool)
{
    const struct kp_timeline *timeline = graph->timeline;
    *ledger = (struct kp_ledger){.kernel_by_shape = KP_NEW(pool, int64_t, timeline->shapes.count)};
    const struct kp_step *last = &window->steps.items[window->steps.count - 1];
    struct walk walk = {.ledger = ledger,
                        .graph = graph,
                        .window = window,
                        .roles = roles,
                        .cursor = last->finish,
                        .steps_left = window->steps.count,
                        .long_wait_ns = 3 * costs->ns[KP_COST_ROUND_TRIP]};
    while (walk.first_launch + 1 < timeline->calls.count &&
           timeline->calls.items[walk.first_launch].category != KP_LAUNCH)
        walk.first_launch++;

    int64_t time;
    struct place place = last_to_end(graph, last->end, &time);
    charge(&walk, time, KP_ACCOUNT_PROGRAM, 0);
    while (walk.steps_left && place.moment != NOWHERE)
        place = place.moment == EXIT     ? back_from_exit(&walk, place.index)
                : place.moment == SUBMIT ? back_from_submit(&walk, place.index)
                                         : back_from_finish(&walk, place.index);
    charge(&walk, window->steps.items[0].start, KP_ACCOUNT_PROGRAM, 0);
}

int64_t kp_host_side(const struct kp_ledger *ledger)
{
    int64_t side = ledger->ns[KP_ACCOUNT_LATENCY] - ledger->queued_latency;
    for (int account = 0; account <= KP_ACCOUNT_DRIVER; account++)
        side += ledger->ns[account];
    return side;
}
