#include "analyzer/explain/totals/kernels.h"

#include "analyzer/explain/totals/estimate.h"
#include "analyzer/frameworks/framework.h"
#include "analyzer/util/names.h"

#include <math.h>
#include <string.h>

struct row {
    struct kp_kernel kernel;
    struct kp_distribution call, to_start, queued;
    struct kp_distribution duration;     /* has stand-ins for the runs that were not timed */
    struct kp_spread timed;              /* the count and total without those */
    struct kp_estimate replays;          /* of a graph that is never timed whole */
    uint32_t voting_site, pending_votes; /* a run of votes for one site is cast at once */
    uint32_t site_votes;                 /* of the leader */
    uint64_t shape_runs;                 /* likewise */
    double untimed_runs, untimed_ns;
    uint64_t opened, whole, untimed; /* replays of a graph: timed node by node, as one, or not */
};

struct table {
    KP_ARRAY(struct row) rows;
    struct kp_map numbers, votes;
};

/* A launch's shape is the call's. A kernel's time goes by it more than by its name. */
struct shape_use {
    uint32_t row;      /* plus one */
    uint32_t estimate; /* of its launches between the windows, plus one */
    uint64_t runs;
};

/* One kernel's runs in the opened replays of one graph. */
struct node {
    uint32_t graph, kernel;
    uint64_t runs;
    uint64_t replay, unopened; /* the graph's counts at the latest of them */
    struct kp_estimate replays;
};

struct kp_tabulator {
    const struct kp_timeline *timeline;
    const struct kp_sites *sites;
    struct table kernels, graphs;
    struct shape_use *shapes;
    KP_ARRAY(struct kp_estimate) estimates;
    KP_ARRAY(struct node) nodes;
    struct kp_map node_numbers;
};

struct kp_tabulator *kp_start_tabulating(const struct kp_timeline *timeline,
                                         const struct kp_sites *sites)
{
    struct kp_tabulator *tabulator = kp_checked(calloc(1, sizeof *tabulator));
    tabulator->timeline = timeline;
    tabulator->sites = sites;
    tabulator->shapes = kp_checked(calloc(timeline->shapes.count, sizeof *tabulator->shapes));
    return tabulator;
}

static inline struct row *kernel_row(struct kp_tabulator *tabulator, uint32_t shape)
{
    struct shape_use *use = &tabulator->shapes[shape];
    if (!use->row)
        use->row = kp_map_number(&tabulator->kernels.numbers,
                                 (uintptr_t)tabulator->timeline->shapes.items[shape].name);
    return KP_AT(tabulator->kernels.rows, use->row - 1);
}

static struct kp_estimate *launches_of(struct kp_tabulator *tabulator, uint64_t shape)
{
    struct shape_use *use = &tabulator->shapes[shape];
    use->estimate = use->estimate ? use->estimate : (uint32_t)tabulator->estimates.count + 1;
    return KP_AT(tabulator->estimates, use->estimate - 1);
}

static struct row *count_run(struct kp_tabulator *tabulator, uint32_t shape)
{
    tabulator->shapes[shape].runs++;
    return kernel_row(tabulator, shape);
}

static void add_duration(struct row *row, int64_t ns)
{
    kp_observe(&row->duration, ns);
    row->timed.count++;
    row->timed.total += ns;
}

static void cast_votes(struct table *table, struct row *row)
{
    if (!row->pending_votes)
        return;
    uint64_t key = (uint64_t)(row - table->rows.items) << 32 | row->voting_site;
    uint32_t votes = kp_map_get(&table->votes, key) + row->pending_votes;
    kp_map_put(&table->votes, key, votes);
    row->pending_votes = 0;
    if (votes > row->site_votes) {
        row->site_votes = votes;
        row->kernel.site = row->voting_site;
    }
}

static inline void add_call(struct table *table, struct row *row, const struct kp_call *call,
                            uint32_t site)
{
    kp_observe(&row->call, call->end - call->start);
    row->kernel.calls_between_windows += kp_is_between_windows(call);
    if (site != row->voting_site)
        cast_votes(table, row);
    row->voting_site = site;
    row->pending_votes++;
}

static void add_latency(struct row *row, const struct kp_call *call,
                        const struct kp_operation *operation, bool idle)
{
    kp_observe(&row->queued, operation->start - call->end);
    if (idle)
        kp_observe(&row->to_start, operation->start - call->start);
}

static void add_kernel(struct kp_tabulator *tabulator, const struct kp_operation *operation,
                       bool idle)
{
    struct row *row = count_run(tabulator, operation->shape);
    add_duration(row, operation->end - operation->start);
    if (operation->call == KP_NONE)
        return;
    const struct kp_call *call = &tabulator->timeline->calls.items[operation->call];
    uint32_t site = tabulator->sites->of_call[operation->call];
    if (call->category == KP_LAUNCH) {
        add_call(&tabulator->kernels, row, call, site);
        add_latency(row, call, operation, idle);
    } else if (!row->site_votes) {
        row->kernel.site = site;
    }
}

static void add_node(struct kp_tabulator *tabulator, uint32_t graph, const struct kp_call *call,
                     const struct kp_operation *operation)
{
    const struct row *owner = &tabulator->graphs.rows.items[graph];
    uint32_t kernel = tabulator->shapes[operation->shape].row - 1;
    struct node *node =
        KP_AT(tabulator->nodes,
              kp_map_number(&tabulator->node_numbers, (uint64_t)graph << 32 | kernel) - 1);
    node->graph = graph;
    node->kernel = kernel;
    node->runs++;
    node->replays.untimed += owner->whole + owner->untimed - node->unopened;
    node->unopened = owner->whole + owner->untimed;
    if (tabulator->timeline->windowed)
        kp_add_timed(&node->replays, call, operation->end - operation->start,
                     node->replay != owner->opened,
                     &tabulator->kernels.rows.items[kernel].duration);
    node->replay = owner->opened;
}

static void add_graph_launch(struct kp_tabulator *tabulator, const struct kp_call *call,
                             uint32_t site, const bool *idle)
{
    const struct kp_timeline *timeline = tabulator->timeline;
    uint32_t graph = kp_map_number(&tabulator->graphs.numbers, call->object) - 1;
    struct row *row = KP_AT(tabulator->graphs.rows, graph);
    row->kernel.count++;
    if (call->operation == KP_NONE) {
        row->untimed += timeline->windowed;
        row->replays.untimed += timeline->windowed;
        add_call(&tabulator->graphs, row, call, site);
        return;
    }
    const struct kp_operation *operations = timeline->operations.items;
    const struct kp_operation *first = &operations[call->operation];
    bool whole = first->kind == KP_OPERATION_GRAPH;
    row->whole += whole;
    row->opened += !whole;
    int64_t end = 0;
    KP_EACH_OPERATION (at, timeline, call) {
        end = KP_MAX(end, operations[at].end);
        if (operations[at].kind == KP_OPERATION_KERNEL)
            add_node(tabulator, graph, call, &operations[at]);
    }
    /* Opening a replay slows it, so those after the first whole one only show what is inside. */
    if (!whole && row->whole)
        return;
    if (whole && row->whole == 1) {
        struct kp_distribution *stale[] = {&row->call, &row->duration, &row->to_start,
                                           &row->queued};
        for (size_t i = 0; i < KP_COUNT(stale); i++)
            kp_sum_up(stale[i]);
        row->timed = (struct kp_spread){0};
    }
    add_call(&tabulator->graphs, row, call, site);
    add_duration(row, end - first->start);
    if (!whole && timeline->windowed)
        kp_add_timed(&row->replays, call, end - first->start, true, &row->duration);
    add_latency(row, call, first, idle[call->operation]);
}

void kp_tabulate_part(struct kp_tabulator *tabulator, const struct kp_part *part)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = tabulator->timeline;
    const bool *idle = kp_find_idle_starts(timeline, &scratch);
    KP_EACH (operation, timeline->operations)
        if (operation->kind == KP_OPERATION_KERNEL && kp_part_has(part, operation))
            add_kernel(tabulator, operation, idle[operation - timeline->operations.items]);
    for (uint32_t i = part->first; i < part->end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        if (kp_took_effect(call) && call->category == KP_GRAPH_LAUNCH) {
            add_graph_launch(tabulator, call, tabulator->sites->of_call[i], idle);
        } else if (kp_is_untimed_launch(call)) {
            add_call(&tabulator->kernels, count_run(tabulator, (uint32_t)call->object), call,
                     tabulator->sites->of_call[i]);
            if (kp_is_between_windows(call))
                launches_of(tabulator, call->object)->untimed++;
        } else if (timeline->windowed && call->category == KP_LAUNCH && kp_took_effect(call)) {
            const struct kp_operation *kernel = &timeline->operations.items[call->operation];
            kp_add_timed(launches_of(tabulator, call->object), call, kernel->end - kernel->start,
                         true, &kernel_row(tabulator, (uint32_t)call->object)->duration);
        }
    }
}

/* Shapes that differ only in what the device reports of them count as one. */
static void add_up_shapes(struct kp_tabulator *tabulator)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(numbers);
    const struct kp_timeline *timeline = tabulator->timeline;
    uint64_t *runs = KP_NEW(&scratch, uint64_t, timeline->shapes.count + 1);
    for (uint32_t i = 0; i < timeline->shapes.count; i++) {
        const struct kp_shape *shape = &timeline->shapes.items[i];
        if (!tabulator->shapes[i].runs)
            continue;
        uint64_t key = (uintptr_t)shape->name;
        for (int axis = 0; axis < 3; axis++)
            key = kp_mix(key, (uint64_t)shape->grid[axis] << 32 | shape->block[axis]);
        uint64_t *alike = &runs[kp_map_number(&numbers, key)];
        struct row *row = kernel_row(tabulator, i);
        row->kernel.symbol = shape->name;
        row->kernel.communicates = kp_is_communication(shape);
        row->kernel.count += tabulator->shapes[i].runs;
        row->kernel.registers = KP_MAX(row->kernel.registers, shape->registers);
        row->kernel.shape_count += !*alike;
        if ((*alike += tabulator->shapes[i].runs) > row->shape_runs) {
            row->shape_runs = *alike;
            row->kernel.shape = shape;
        }
    }
}

static double mean_of(const struct kp_spread *spread)
{
    return spread->count ? (double)spread->total / (double)spread->count : 0;
}

static struct kp_untimed estimate_untimed(struct kp_tabulator *tabulator)
{
    double launched = 0, in_graphs = 0, replays = 0;
    uint64_t unknown = 0;
    for (uint32_t i = 0; i < tabulator->timeline->shapes.count; i++) {
        if (!tabulator->shapes[i].estimate)
            continue;
        struct kp_estimate *launches = launches_of(tabulator, i);
        struct row *row = kernel_row(tabulator, i);
        double ns = kp_finish_estimate(launches, mean_of(&row->timed), &row->duration);
        unknown += row->timed.count ? 0 : launches->all_untimed;
        row->kernel.estimated |= row->timed.count && launches->all_untimed;
        row->untimed_ns += ns;
        launched += ns;
    }
    KP_EACH (node, tabulator->nodes) {
        const struct row *graph = &tabulator->graphs.rows.items[node->graph];
        struct row *row = &tabulator->kernels.rows.items[node->kernel];
        uint64_t unopened = graph->whole + graph->untimed;
        node->replays.untimed += unopened - node->unopened;
        double ns = kp_finish_estimate(&node->replays, 0, &row->duration);
        row->kernel.estimated |= unopened > 0;
        row->untimed_runs += (double)unopened / (double)graph->opened * (double)node->runs;
        row->untimed_ns += ns;
        in_graphs += ns;
    }
    KP_EACH (graph, tabulator->graphs.rows) {
        double mean = mean_of(&graph->timed);
        double ns = kp_finish_estimate(&graph->replays, 0, graph->whole ? NULL : &graph->duration);
        ns = graph->whole ? mean * (double)graph->untimed : ns;
        graph->untimed_ns = ns + (graph->whole ? mean * (double)graph->opened : 0);
        graph->kernel.estimated = graph->untimed_ns > 0;
        replays += ns;
        if (!graph->opened)
            in_graphs += mean * (double)(graph->whole + graph->untimed);
    }
    return (struct kp_untimed){llround(launched), llround(in_graphs), llround(replays), unknown};
}

static void sum_up(struct table *table)
{
    KP_EACH (row, table->rows) {
        cast_votes(table, row);
        row->kernel.call = kp_sum_up(&row->call);
        row->kernel.to_start = kp_sum_up(&row->to_start);
        row->kernel.queued = kp_sum_up(&row->queued);
        row->kernel.duration = kp_sum_up(&row->duration);
        row->kernel.duration.count = row->timed.count;
        row->kernel.duration.total = row->timed.total;
    }
}

static int compare_kernels(const void *left, const void *right)
{
    const struct kp_kernel *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return KP_ORDER(b->total_ns, a->total_ns);
    return a->count != b->count ? KP_ORDER(b->count, a->count) : strcmp(a->name, b->name);
}

static void finish(struct table *table, kp_kernels *out, struct kp_pool *pool)
{
    *out = (kp_kernels){0};
    KP_EACH (row, table->rows) {
        struct kp_kernel *kernel = KP_PUSH(*out, row->kernel);
        if (kernel->symbol) {
            kernel->name = kp_short_kernel_name(pool, kernel->symbol);
            kernel->signature = kp_demangle(pool, kernel->symbol);
        } else {
            kernel->name = kernel->shape ? "(unnamed)" : kp_format(pool, "graph %zu", out->count);
        }
        kernel->count_estimated = row->untimed_runs > 0;
        kernel->count += (uint64_t)llround(row->untimed_runs);
        kernel->total_ns = kernel->duration.total + llround(row->untimed_ns);
        kernel->untraced_call_ns = KP_UNKNOWN;
    }
    KP_SORT(*out, compare_kernels);
    kp_pool_adopt(pool, out->items);
    free(table->rows.items);
    kp_map_deinit(&table->numbers);
    kp_map_deinit(&table->votes);
}

struct kp_untimed kp_finish_tabulating(struct kp_tabulator *tabulator, kp_kernels *kernels,
                                       kp_kernels *graphs, struct kp_pool *pool)
{
    add_up_shapes(tabulator);
    struct kp_untimed untimed = estimate_untimed(tabulator);
    sum_up(&tabulator->kernels);
    sum_up(&tabulator->graphs);
    finish(&tabulator->kernels, kernels, pool);
    finish(&tabulator->graphs, graphs, pool);
    free(tabulator->shapes);
    free(tabulator->estimates.items);
    free(tabulator->nodes.items);
    kp_map_deinit(&tabulator->node_numbers);
    free(tabulator);
    return untimed;
}
