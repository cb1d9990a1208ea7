#include "analyzer/explain/compare/side.h"

#include "analyzer/explain/host/scalars.h"
#include "analyzer/frameworks/framework.h"
#include "analyzer/util/text.h"

#include <math.h>
#include <string.h>

enum {
    STRETCHES = 10, /* enough for a variance, and each long enough to stand alone */
    FEWEST_EVEN_STEPS = 100,
};

/* Between the quartiles. On a shared host, steps that compute spread by 2.5% and more; those that
 * mostly wait for a clock by under 1%. */
static const double even_spread = 0.01;

/* A run being added: each of its events counts for `weight` in the side's means. */
struct addition {
    struct kp_side *side;
    const struct kp_analysis *analysis;
    double weight;
    struct kp_map rows; /* by the addresses of the tallies and the name */
    double *ns_by_shape;
};

const struct kp_tally *kp_find_tally(const kp_tallies *tallies, const char *name)
{
    KP_EACH (tally, *tallies)
        if (!strcmp(tally->name, name))
            return tally;
    return NULL;
}

static struct kp_tally *count(struct addition *addition, kp_tallies *tallies, const char *name)
{
    uint64_t key = kp_mix((uintptr_t)tallies, (uintptr_t)name);
    uint32_t row = kp_map_get(&addition->rows, key);
    if (!row) {
        KP_SCRATCH(scratch);
        const char *shown = !name ? "(unnamed)"
                            : tallies == &addition->side->kernels
                                ? kp_short_kernel_name(&scratch, name)
                                : name;
        const struct kp_tally *known = kp_find_tally(tallies, shown);
        if (!known)
            known = KP_PUSH_IN(&addition->side->pool, *tallies,
                               (struct kp_tally){.name = kp_keep(&addition->side->pool, shown)});
        row = (uint32_t)(known - tallies->items) + 1;
        kp_map_put(&addition->rows, key, row);
    }
    tallies->items[row - 1].count += addition->weight;
    return &tallies->items[row - 1];
}

static void add_kernel(struct addition *addition, uint32_t shape_index, double ns)
{
    const struct kp_shape *shape = &addition->analysis->timeline->shapes.items[shape_index];
    struct kp_tally *tally = count(addition, &addition->side->kernels, shape->name);
    tally->ns += ns * addition->weight;
    addition->ns_by_shape[shape_index] += ns * addition->weight;
    if (!tally->shape.name || addition->ns_by_shape[shape_index] > tally->shape_ns) {
        tally->shape_ns = addition->ns_by_shape[shape_index];
        tally->shape = *shape;
        tally->shape.name = tally->name;
    }
}

/* NULL for a call that is counted with another. */
static const char *name_transfer(const struct kp_call *call, uint8_t role, uint16_t flags)
{
    if (kp_is_scalar_role(role))
        return role == KP_ROLE_READ ? "scalar read" : role == KP_ROLE_WRITE ? "scalar write" : NULL;
    if (call->category != KP_COPY)
        return call->category == KP_MEMSET ? "memset" : NULL;
    if (role == KP_ROLE_ARGUMENTS)
        return "argument upload";
    if (flags & KP_TO_HOST)
        return flags & KP_PINNED ? "pinned download" : "pageable download";
    if (flags & KP_FROM_HOST)
        return flags & KP_PINNED ? "pinned upload" : "pageable upload";
    return "device copy";
}

static const char *const call_kinds[KP_CATEGORIES] = {
    [KP_LAUNCH] = "launch",
    [KP_GRAPH_LAUNCH] = "graph launch",
    [KP_HOST_FUNCTION] = "host function",
    [KP_SYNC_DEVICE] = "sync",
    [KP_SYNC_STREAM] = "sync",
    [KP_SYNC_EVENT] = "sync",
    [KP_POLL_STREAM] = "poll",
    [KP_POLL_EVENT] = "poll",
    [KP_EVENT_RECORD] = "event",
    [KP_STREAM_WAIT] = "stream wait",
    [KP_ALLOC] = "allocation",
    [KP_FREE] = "free",
    [KP_LOAD] = "module load",
    [KP_LOOKUP] = "look-up",
    [KP_QUERY] = "query",
    [KP_FLUSH] = "submit",
};

static void add_call(struct addition *addition, uint32_t index)
{
    struct kp_side *side = addition->side;
    const struct kp_timeline *timeline = addition->analysis->timeline;
    const struct kp_call *call = &timeline->calls.items[index];
    if (!kp_took_effect(call))
        return;
    count(addition, &side->calls, timeline->functions.items[call->function].name);
    if (call_kinds[call->category])
        count(addition, &side->call_kinds, call_kinds[call->category]);
    side->syncs += kp_is_sync(call) * addition->weight;
    if (kp_is_untimed_launch(call))
        add_kernel(addition, (uint32_t)call->object, NAN);

    uint8_t role = addition->analysis->roles[index];
    uint16_t flags = call->flags;
    KP_EACH_OPERATION (at, timeline, call)
        flags |= timeline->operations.items[at].flags;
    const char *transfer = name_transfer(call, role, flags);
    double bytes = (double)call->bytes * addition->weight;
    if (transfer)
        count(addition, &side->transfers, transfer)->bytes += kp_is_scalar_role(role) ? 0 : bytes;
    if (call->category == KP_COPY && !role && (flags & (KP_FROM_HOST | KP_TO_HOST)))
        side->crossing_bytes[!!(flags & KP_PINNED)] += bytes;
}

static void add_events(struct addition *addition)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = addition->analysis->timeline;
    bool *inside = KP_NEW(&scratch, bool, timeline->calls.count);
    addition->ns_by_shape = KP_NEW(&scratch, double, timeline->shapes.count);
    KP_EACH_CALL (index, &addition->analysis->explanation.window) {
        inside[index] = true;
        add_call(addition, index);
    }
    KP_EACH (operation, timeline->operations) {
        double ns = (double)(operation->end - operation->start);
        if (!inside[kp_submitter(timeline, operation)])
            continue;
        if (operation->kind == KP_OPERATION_KERNEL)
            add_kernel(addition, operation->shape, ns);
        else if (operation->kind == KP_OPERATION_GRAPH)
            count(addition, &addition->side->kernels, "graph")->ns += ns * addition->weight;
    }
    kp_map_deinit(&addition->rows);
}

/* Neighbouring steps are alike, so whole stretches are the samples. */
static double variance_within(const struct kp_explanation *explanation, double mean)
{
    size_t steps = explanation->window.steps.count, stretches = KP_MIN(steps, STRETCHES);
    double squares = 0;
    for (size_t stretch = 0; stretch < stretches; stretch++) {
        size_t first = steps * stretch / stretches, end = steps * (stretch + 1) / stretches;
        double sum = 0;
        for (size_t i = first; i < end; i++)
            sum += (double)explanation->ledger.untraced_steps[i];
        squares += pow(sum / (double)(end - first) - mean, 2);
    }
    return stretches > 1 ? squares / (double)(stretches * (stretches - 1)) : 0;
}

static bool is_even(const struct kp_explanation *explanation, double host_ns)
{
    kp_samples lengths = {0};
    size_t count = explanation->window.steps.count;
    if (count < FEWEST_EVEN_STEPS)
        return false;
    for (size_t i = 0; i < count; i++)
        KP_PUSH(lengths, explanation->ledger.untraced_steps[i]);
    int64_t upper = kp_sample_of_rank(&lengths, 3 * count / 4);
    int64_t spread = upper - kp_sample_of_rank(&lengths, count / 4);
    free(lengths.items);
    return (double)spread < even_spread * host_ns;
}

static void scale_means(struct kp_side *side, double factor)
{
    side->step_ns *= factor;
    side->queued_latency *= factor;
    side->syncs *= factor;
    kp_scale_program(&side->program, factor);
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        side->accounts[account] *= factor;
    for (int pinned = 0; pinned < 2; pinned++)
        side->crossing_bytes[pinned] *= factor;
    kp_tallies *const lists[] = {&side->kernels, &side->transfers, &side->calls, &side->call_kinds};
    for (size_t i = 0; i < KP_COUNT(lists); i++)
        KP_EACH (tally, *lists[i]) {
            tally->count *= factor;
            tally->bytes *= factor;
            tally->ns *= factor;
        }
}

static bool differ(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

static void note_loop(struct kp_side *side, const struct kp_explanation *explanation)
{
    side->loop_steps = explanation->window.loop_steps;
    if (!explanation->overview.explained)
        return;
    const struct kp_loop *loop = explanation->overview.explained->loop;
    side->likeness = loop->likeness;
    side->site = (struct kp_site){{kp_keep(&side->pool, loop->site.position.file),
                                   kp_keep(&side->pool, loop->site.position.function),
                                   loop->site.position.line},
                                  kp_keep(&side->pool, loop->site.module)};
}

static void note_origin(struct kp_side *side, const struct kp_analysis *analysis)
{
    static const char *const weighty[] = {
        "^incomplete",  "^damaged",      "^dropped", "^uncalibrated",
        "^event-times", "^other-phases", NULL};
    const struct kp_timeline *timeline = analysis->timeline;
    const char *device = timeline->devices.count ? timeline->devices.items[0].name : NULL;
    if (!side->runs.count) {
        side->command = kp_keep(&side->pool, analysis->command ? analysis->brief_command
                                                               : basename(timeline->path));
        side->device = kp_keep(&side->pool, device);
        side->tool = kp_keep(&side->pool, timeline->tool);
        side->driver = kp_keep(&side->pool, kp_property(timeline, "driver"));
        side->python = kp_keep(&side->pool, kp_property(timeline, "python"));
        side->first_rank = analysis->rank;
        note_loop(side, &analysis->explanation);
    }
    side->mixes_commands |= differ(side->command, analysis->brief_command);
    side->mixes_devices |= differ(side->device, device);
    side->has_ranks |= analysis->rank != KP_UNKNOWN && analysis->rank != side->first_rank;
    side->lacks_device_times |= analysis->explanation.busy_ns == KP_UNKNOWN;
    KP_EACH (warning, timeline->warnings) {
        bool wanted = kp_contains_any(warning->kind, weighty);
        KP_EACH (doubt, side->doubts)
            wanted &= differ(doubt->kind, warning->kind);
        if (wanted)
            KP_PUSH_IN(&side->pool, side->doubts,
                       (struct kp_warning){kp_keep(&side->pool, warning->kind),
                                           kp_keep(&side->pool, warning->message)});
    }
}

void kp_add_run(struct kp_side *side, const struct kp_analysis *analysis, size_t steps)
{
    const struct kp_explanation *explanation = &analysis->explanation;
    const struct kp_window *window = &explanation->window;
    const struct kp_ledger *ledger = &explanation->ledger;
    bool by_loop = !steps && window->loop_steps;
    side->lacks_loop |= !steps && !by_loop;
    steps = steps ? steps : kp_steps_counted(window);
    side->steps += steps;
    note_origin(side, analysis);

    int64_t untraced = window->duration - ledger->ns[KP_ACCOUNT_PROBE];
    int64_t on_device = ledger->ns[KP_ACCOUNT_KERNEL] + ledger->queued_latency;
    double step_ns = (double)untraced / (double)steps;
    KP_PUSH_IN(
        &side->pool, side->runs,
        (struct kp_run){step_ns, by_loop ? variance_within(explanation, step_ns) : 0,
                        (double)(untraced - on_device) / (double)steps,
                        analysis->timeline->epoch + window->steps.items[0].start, analysis->pid,
                        by_loop &&
                            is_even(explanation, (double)(untraced - on_device) / (double)steps)});

    double runs = (double)side->runs.count;
    struct addition addition = {side, analysis, 1 / (runs * (double)steps)};
    scale_means(side, (runs - 1) / runs);
    side->step_ns += (double)untraced * addition.weight;
    side->queued_latency += (double)ledger->queued_latency * addition.weight;
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        if (account != KP_ACCOUNT_PROBE)
            side->accounts[account] += (double)ledger->ns[account] * addition.weight;
    add_events(&addition);
    kp_add_program(&side->program, analysis, addition.weight, &side->pool);
}

double kp_kernel_time(const struct kp_side *side)
{
    double ns = 0;
    KP_EACH (kernel, side->kernels)
        ns += kernel->ns;
    return ns;
}

double kp_overhead_of(const struct kp_side *side)
{
    double work = side->accounts[KP_ACCOUNT_KERNEL] + side->accounts[KP_ACCOUNT_COPY];
    return !side->runs.count || side->lacks_device_times ? NAN : 1 - work / fmax(side->step_ns, 1);
}

void kp_fit_side(struct kp_side *side, double step_ns)
{
    static const double kernel_give = 0.02; /* how much kernels vary, beside the host */
    double *kernel = &side->accounts[KP_ACCOUNT_KERNEL];
    double rest = side->step_ns - *kernel;
    double share = *kernel * kernel_give / fmax(*kernel * kernel_give + rest, 1);
    double fitted_kernel = fmin(*kernel + share * (step_ns - side->step_ns), step_ns);
    double factor = rest > 0 ? (step_ns - fitted_kernel) / rest : 0;
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        side->accounts[account] *= factor;
    side->queued_latency *= factor;
    kp_scale_program(&side->program, factor);
    *kernel = fitted_kernel;
    side->step_ns = step_ns;
}

void kp_side_deinit(struct kp_side *side)
{
    kp_map_deinit(&side->program.numbers);
    kp_pool_deinit(&side->pool);
}
