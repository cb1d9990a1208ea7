#include "analyzer/explain/graph/ledger.h"

#include "analyzer/explain/host/gaps.h"
#include "analyzer/explain/host/scalars.h"

const struct kp_account_description kp_account_descriptions[KP_ACCOUNT_COUNT] = {
#define DESCRIBE(id, name, meaning) {name, meaning},
    KP_ACCOUNTS(DESCRIBE)};

enum {
    LONG_WAIT_ROUND_TRIPS =
        3 /* a shorter wait may be nothing but the cost of launching and waking */
};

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
    const struct kp_schedule *schedule;
    const struct kp_sites *sites;
    const uint8_t *roles;
    int64_t cursor;              /* everything later has been charged */
    const struct kp_step *steps; /* of the run being walked */
    size_t steps_left;           /* those that are not wholly later than the cursor */
    uint32_t first_launch;
    int64_t long_wait_ns;
    bool behind_long_wait; /* the next blocking call on the path really waited for untimed work */
    int64_t since_submission;
    struct kp_charge at; /* where the path is */
    struct kp_map charge_numbers;
    struct kp_pool *pool;
};

/* Moves the cursor back to `time`, and returns how much of the way lay inside steps. */
static inline int64_t retreat(struct walk *walk, int64_t time)
{
    int64_t inside = 0;
    for (; walk->steps_left && time < walk->cursor; walk->steps_left--) {
        const struct kp_step *step = &walk->steps[walk->steps_left - 1];
        inside += KP_MAX(KP_MIN(walk->cursor, step->finish) - KP_MAX(time, step->start), 0);
        if (step->start < time)
            break;
    }
    walk->cursor = KP_MIN(walk->cursor, time);
    return inside;
}

static void itemize(struct walk *walk, enum kp_account account, int64_t amount)
{
    const struct kp_timeline *timeline = walk->graph->timeline;
    struct kp_charge *at = &walk->at;
    const struct kp_call *call = &timeline->calls.items[at->call];
    uint64_t key = account == KP_ACCOUNT_PROGRAM
                       ? kp_mix(kp_gap_key(timeline, at->after, at->call), at->slept > 0)
                       : kp_mix((uint64_t)call->python_stack << 32 | call->native_stack,
                                (uintptr_t)at->name * KP_ACCOUNT_COUNT + account);
    uint32_t number = kp_map_number(&walk->charge_numbers, key + walk->sites->of_call[at->call]);
    if (number > walk->ledger->charges.count)
        KP_PUSH_IN(walk->pool, walk->ledger->charges, *at)->account = account;
    struct kp_charge *sum = &walk->ledger->charges.items[number - 1];
    sum->ns += amount;
    sum->slept += (at->slept - sum->slept) * (double)amount / (double)KP_MAX(sum->ns, 1);
}

static void enter_call(struct walk *walk, uint32_t index)
{
    const struct kp_timeline *timeline = walk->graph->timeline;
    walk->at = (struct kp_charge){
        index, KP_NONE,
        .name = timeline->functions.items[timeline->calls.items[index].function].name};
}

/* Charges the way back to `time`, and returns how much that was. */
static inline int64_t charge(struct walk *walk, int64_t time, enum kp_account account)
{
    int64_t amount = retreat(walk, time);
    walk->ledger->ns[account] += amount;
    if (amount)
        itemize(walk, account, amount);
    if (account <= KP_ACCOUNT_DRIVER)
        walk->since_submission += amount;
    return amount;
}

static int64_t charge_own(struct walk *walk, int64_t time, enum kp_account account,
                          struct kp_critical *owner)
{
    int64_t amount = charge(walk, time, account);
    if (amount) {
        owner->itself = true;
        owner->account = (uint8_t)account;
    }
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
    case KP_FLUSH:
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

static int64_t submit_time(const struct kp_schedule *schedule, uint32_t index)
{
    return schedule->entries[index] + schedule->plan->calls[index].lead;
}

/* Whether an operation, rather than the host, decided a moment. A tie goes as it was recorded. */
static bool operation_decides(int64_t by_operation, int64_t by_host, uint32_t recorded)
{
    return by_operation > by_host || (by_operation == by_host && recorded != KP_NONE);
}

static struct place back_from_exit(struct walk *walk, uint32_t index)
{
    const struct kp_schedule *schedule = walk->schedule;
    const struct kp_call_node *node = &walk->graph->calls[index];
    const struct kp_call_delays *delays = &schedule->plan->calls[index];
    enter_call(walk, index);
    if (node->blocking || node->unattributed) {
        walk->behind_long_wait =
            node->unattributed &&
            schedule->exits[index] - schedule->entries[index] > walk->long_wait_ns;
        walk->since_submission = 0;
    }
    uint32_t awaited = kp_last_to_finish(schedule, node->awaited);
    uint32_t own = walk->graph->timeline->calls.items[index].operation;
    if (delays->waits_own &&
        (awaited == KP_NONE || schedule->finishes[own] >= schedule->finishes[awaited]))
        awaited = own;

    int64_t submit = submit_time(schedule, index);
    bool held = awaited != KP_NONE && operation_decides(schedule->finishes[awaited] + delays->wake,
                                                        submit + delays->tail, node->held_by);
    charge_own(walk, held ? schedule->finishes[awaited] : submit, account_of_call(walk, index),
               &walk->ledger->critical_calls[index]);
    return held ? (struct place){FINISH, awaited} : (struct place){SUBMIT, index};
}

static struct place back_from_entry(struct walk *walk, uint32_t index, int64_t *gap)
{
    const struct kp_schedule *schedule = walk->schedule;
    const struct kp_call_node *node = &walk->graph->calls[index];
    if (node->after == KP_NONE)
        return (struct place){NOWHERE, 0};
    struct place before = {EXIT, node->after};
    int64_t time = schedule->exits[node->after];
    if (node->slept_on != KP_NONE && schedule->finishes[node->slept_on] > time) {
        before = (struct place){FINISH, node->slept_on};
        time = schedule->finishes[node->slept_on];
    }
    walk->at = (struct kp_charge){index, node->after};
    if (before.moment == FINISH)
        walk->at.slept = (double)(time - schedule->exits[node->after]) /
                         (double)KP_MAX(schedule->entries[index] - schedule->exits[node->after], 1);
    *gap = charge(walk, time, KP_ACCOUNT_PROGRAM);
    return before;
}

static struct place back_from_submit(struct walk *walk, uint32_t index)
{
    const struct kp_call *call = &walk->graph->timeline->calls.items[index];
    const struct kp_call_node *node = &walk->graph->calls[index];
    struct kp_ledger *ledger = walk->ledger;
    if (walk->behind_long_wait && kp_submits(call)) {
        ledger->overlappable += walk->since_submission;
        walk->since_submission = 0;
    }
    enum kp_account account = account_of_call(walk, index);
    int64_t entry = walk->schedule->entries[index], gap = 0;
    struct kp_critical *critical = &ledger->critical_calls[index];
    enter_call(walk, index);
    int64_t lead = charge_own(walk, entry + node->compiling, account, critical);
    ledger->startup += charge_own(walk, entry, KP_ACCOUNT_COMPILE, critical);
    struct place before = back_from_entry(walk, index, &gap);
    critical->before = gap > 0;
    ledger->program_by_site[walk->sites->of_call[index]] += gap;
    if (index <= walk->first_launch || call->category == KP_INIT || call->category == KP_LOAD ||
        call->category == KP_UNLOAD || node->compiling)
        ledger->startup += gap + (account <= KP_ACCOUNT_DRIVER ? lead : 0);
    return before;
}

static struct place back_from_finish(struct walk *walk, uint32_t index)
{
    const struct kp_schedule *schedule = walk->schedule;
    const struct kp_operation *operation = &walk->graph->timeline->operations.items[index];
    const struct kp_operation_node *node = &walk->graph->operations[index];
    const struct kp_operation_delays *delays = &schedule->plan->operations[index];

    /* The operations of a scalar access or an argument upload are part of what those cost. */
    uint8_t role = operation->call == KP_NONE ? KP_ROLE_NONE : walk->roles[operation->call];
    enum kp_account running =
        operation->kind == KP_OPERATION_KERNEL || operation->kind == KP_OPERATION_GRAPH
            ? KP_ACCOUNT_KERNEL
            : KP_ACCOUNT_COPY;
    enum kp_account starting = KP_ACCOUNT_LATENCY;
    if (kp_is_scalar_role(role))
        running = starting = KP_ACCOUNT_SCALAR;
    else if (role == KP_ROLE_ARGUMENTS)
        running = KP_ACCOUNT_LAUNCH;

    struct kp_critical *critical = &walk->ledger->critical_operations[index];
    enter_call(walk, node->submitter);
    if (operation->kind == KP_OPERATION_KERNEL)
        walk->at.name = walk->graph->timeline->shapes.items[operation->shape].name;
    int64_t ran = charge_own(walk, schedule->finishes[index] - delays->duration, running, critical);
    if (running == KP_ACCOUNT_KERNEL)
        walk->ledger->kernel_by_shape[operation->shape] += ran;
    critical->before = critical->held =
        charge(walk, schedule->finishes[index] - delays->duration - node->hold,
               KP_ACCOUNT_UNATTRIBUTED) > 0;
    uint32_t ahead = kp_last_to_finish(schedule, node->ahead);
    int64_t submit = submit_time(schedule, node->submitter);
    if (ahead == KP_NONE || !operation_decides(schedule->finishes[ahead] + delays->gap,
                                               submit + delays->latency, node->held_by)) {
        critical->before |= charge(walk, submit, starting) > 0;
        return (struct place){SUBMIT, node->submitter};
    }
    int64_t gap = charge(walk, schedule->finishes[ahead], starting);
    critical->before |= gap > 0;
    if (starting == KP_ACCOUNT_LATENCY)
        walk->ledger->queued_latency += gap;
    return (struct place){FINISH, ahead};
}

/* The last thing to end among these calls and their operations. */
static struct place last_to_end(const struct kp_schedule *schedule, uint32_t first, uint32_t end,
                                int64_t *time)
{
    const struct kp_graph *graph = schedule->graph;
    const struct kp_background *background = &schedule->window->background;
    struct place last = {NOWHERE, 0};
    *time = 0;
    for (uint32_t i = first; i < end; i++)
        if (schedule->exits[i] >= *time && !graph->calls[i].merged &&
            !kp_in_background(background->calls, i))
            *time = schedule->exits[i], last = (struct place){EXIT, i};
    for (uint32_t at = graph->order_starts[first]; at < graph->order_starts[end]; at++)
        if (schedule->finishes[graph->order[at]] > *time &&
            !kp_in_background(background->operations, graph->order[at]))
            *time = schedule->finishes[graph->order[at]],
            last = (struct place){FINISH, graph->order[at]};
    return last;
}

static void walk_run(struct walk *walk, const struct kp_step *first, const struct kp_step *last)
{
    walk->steps = first;
    walk->steps_left = (size_t)(last - first) + 1;
    walk->cursor = last->finish;
    int64_t time;
    struct place place = last_to_end(walk->schedule, first->first, last->end, &time);
    walk->at = (struct kp_charge){last->end - 1, KP_NONE};
    charge(walk, time, KP_ACCOUNT_PROGRAM);
    while (walk->steps_left && place.moment != NOWHERE)
        place = place.moment == EXIT     ? back_from_exit(walk, place.index)
                : place.moment == SUBMIT ? back_from_submit(walk, place.index)
                                         : back_from_finish(walk, place.index);
    walk->at = (struct kp_charge){walk->at.call, KP_NONE};
    charge(walk, first->start, KP_ACCOUNT_PROGRAM);
}

/* Where the window skips stretches, a faster host can push work from those into it. That surplus
 * is no part of the recorded window, so the accounts give it up in order. */
static void settle_probe(struct kp_ledger *ledger, int64_t window_ns)
{
    int64_t probe = window_ns;
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        probe -= ledger->ns[account];
    for (int account = 0; account < KP_ACCOUNT_COUNT && probe < 0; account++) {
        int64_t surplus = KP_MIN(ledger->ns[account], -probe);
        ledger->ns[account] -= surplus;
        probe += surplus;
    }
    ledger->ns[KP_ACCOUNT_PROBE] = probe;
    ledger->queued_latency = KP_MIN(ledger->queued_latency, ledger->ns[KP_ACCOUNT_LATENCY]);
}

/* What the accounts gave up, the steps give up too, in proportion. */
static void list_untraced_steps(struct kp_ledger *ledger, const struct kp_schedule *untraced,
                                const struct kp_window *window)
{
    int64_t total = window->duration - ledger->ns[KP_ACCOUNT_PROBE], replayed = 0, listed = 0;
    for (size_t i = 0; i < window->steps.count; i++) {
        replayed += kp_step_length(&untraced->steps[i]);
        int64_t until = replayed == untraced->duration
                            ? total
                            : (int64_t)((__int128)replayed * total / untraced->duration);
        ledger->untraced_steps[i] = until - listed;
        listed = until;
    }
}

void kp_write_ledger(struct kp_ledger *ledger, const struct kp_schedule *untraced,
                     const struct kp_window *window, const struct kp_sites *sites,
                     const uint8_t *roles, const struct kp_costs *costs, struct kp_pool *pool)
{
    const struct kp_timeline *timeline = untraced->graph->timeline;
    *ledger = (struct kp_ledger){
        .kernel_by_shape = KP_NEW(pool, int64_t, timeline->shapes.count),
        .program_by_site = KP_NEW(pool, int64_t, sites->all.count),
        .untraced_steps = KP_NEW(pool, int64_t, window->steps.count),
        .critical_calls = KP_NEW(pool, struct kp_critical, timeline->calls.count),
        .critical_operations = KP_NEW(pool, struct kp_critical, timeline->operations.count),
    };
    struct walk walk = {.ledger = ledger,
                        .graph = untraced->graph,
                        .schedule = untraced,
                        .sites = sites,
                        .roles = roles,
                        .pool = pool,
                        .long_wait_ns = LONG_WAIT_ROUND_TRIPS * costs->ns[KP_COST_ROUND_TRIP]};
    while (walk.first_launch + 1 < timeline->calls.count &&
           timeline->calls.items[walk.first_launch].category != KP_LAUNCH)
        walk.first_launch++;

    for (size_t first = window->steps.count, last = first - 1; first--;)
        if (untraced->steps[first].opens_run) {
            walk_run(&walk, &untraced->steps[first], &untraced->steps[last]);
            last = first - 1;
        }
    kp_map_deinit(&walk.charge_numbers);
    settle_probe(ledger, window->duration);
    for (size_t i = 0; i < timeline->shapes.count; i++)
        if (ledger->kernel_by_shape[i] && kp_is_communication(&timeline->shapes.items[i]))
            ledger->communication += ledger->kernel_by_shape[i];
    ledger->communication = KP_MIN(ledger->communication, ledger->ns[KP_ACCOUNT_KERNEL]);
    list_untraced_steps(ledger, untraced, window);
}

int64_t kp_host_side(const struct kp_ledger *ledger)
{
    int64_t side = ledger->ns[KP_ACCOUNT_LATENCY] - ledger->queued_latency;
    for (int account = 0; account <= KP_ACCOUNT_DRIVER; account++)
        side += ledger->ns[account];
    return side;
}
