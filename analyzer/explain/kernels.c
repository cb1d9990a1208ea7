#include "analyzer/explain/kernels.h"

#include "analyzer/util/names.h"

#include <string.h>

struct tally {
    struct kp_kernel kernel;
    kp_samples call, to_start, queued, duration;
    uint32_t shape_votes, site_votes; /* of the current leaders */
};

struct table {
    KP_ARRAY(struct tally) rows;
    struct kp_map numbers, votes;
};

static struct tally *row_of(struct table *table, uint64_t key)
{
    uint32_t number = kp_map_number(&table->numbers, key);
    if (number > table->rows.count)
        KP_PUSH(table->rows, (struct tally){0});
    return &table->rows.items[number - 1];
}

static uint32_t vote(struct table *table, uint64_t key)
{
    uint32_t votes = kp_map_get(&table->votes, key) + 1;
    kp_map_put(&table->votes, key, votes);
    return votes;
}

static struct tally *count_run(struct table *table, const struct kp_shape *shape)
{
    struct tally *row = row_of(table, (uintptr_t)shape->name);
    row->kernel.symbol = shape->name;
    row->kernel.count++;
    row->kernel.registers = KP_MAX(row->kernel.registers, shape->registers);

    uint64_t key = (uintptr_t)shape->name;
    for (int axis = 0; axis < 3; axis++)
        key = kp_mix(key, (uint64_t)shape->grid[axis] << 32 | shape->block[axis]);
    uint32_t votes = vote(table, key);
    row->kernel.shape_count += votes == 1;
    if (votes > row->shape_votes) {
        row->shape_votes = votes;
        row->kernel.shape = shape;
    }
    return row;
}

static void add_call(struct table *table, struct tally *row, const struct kp_call *call,
                     uint32_t site)
{
    KP_PUSH(row->call, call->end - call->start);
    uint32_t votes = vote(table, kp_mix((uint64_t)(row - table->rows.items), site));
    if (votes > row->site_votes) {
        row->site_votes = votes;
        row->kernel.site = site;
    }
}

static void add_latency(struct tally *row, const struct kp_call *call,
                        const struct kp_operation *operation, bool idle)
{
    KP_PUSH(row->queued, operation->start - call->end);
    if (idle)
        KP_PUSH(row->to_start, operation->start - call->start);
}

bool *kp_find_idle_starts(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    bool *idle = KP_NEW(pool, bool, timeline->operations.count);
    KP_SCRATCH_MAP(last_on_queue);
    for (uint32_t i = 0; i < timeline->operations.count; i++) {
        const struct kp_operation *operation = &timeline->operations.items[i];
        uint64_t queue = kp_queue_of(operation);
        uint32_t last = kp_map_get(&last_on_queue, queue);
        idle[i] = operation->call != KP_NONE &&
                  (!last || timeline->operations.items[last - 1].end <=
                                timeline->calls.items[operation->call].start);
        kp_map_put(&last_on_queue, queue, i + 1);
    }
    return idle;
}

static void add_graph_launch(struct table *table, const struct kp_timeline *timeline,
                             const struct kp_call *call, uint32_t site, const bool *idle)
{
    struct tally *row = row_of(table, call->object);
    row->kernel.count++;
    add_call(table, row, call, site);
    if (call->operation == KP_NONE)
        return;
    const struct kp_operation *operations = timeline->operations.items;
    int64_t end = 0;
    KP_EACH_OPERATION (at, timeline, call)
        end = KP_MAX(end, operations[at].end);
    KP_PUSH(row->duration, end - operations[call->operation].start);
    add_latency(row, call, &operations[call->operation], idle[call->operation]);
}

static int compare_kernels(const void *left, const void *right)
{
    const struct kp_kernel *a = left, *b = right;
    if (a->duration.total != b->duration.total)
        return KP_ORDER(b->duration.total, a->duration.total);
    return a->count != b->count ? KP_ORDER(b->count, a->count) : strcmp(a->name, b->name);
}

static void finish(struct table *table, kp_kernels *out, struct kp_pool *pool)
{
    *out = (kp_kernels){0};
    KP_EACH (row, table->rows) {
        struct kp_kernel *kernel = KP_PUSH(*out, row->kernel);
        if (kernel->symbol) {
            kernel->name = kp_short_name(pool, kernel->symbol);
            kernel->signature = kp_demangle(pool, kernel->symbol);
        } else {
            kernel->name = kernel->shape ? "(unnamed)" : kp_format(pool, "graph %zu", out->count);
        }
        kernel->call = kp_spread_of(&row->call);
        kernel->to_start = kp_spread_of(&row->to_start);
        kernel->queued = kp_spread_of(&row->queued);
        kernel->duration = kp_spread_of(&row->duration);
    }
    KP_SORT(*out, compare_kernels);
    kp_pool_adopt(pool, out->items);
    free(table->rows.items);
    kp_map_deinit(&table->numbers);
    kp_map_deinit(&table->votes);
}

void kp_tabulate_kernels(kp_kernels *kernels, kp_kernels *graphs,
                         const struct kp_timeline *timeline, const struct kp_sites *sites,
                         struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    const bool *idle = kp_find_idle_starts(timeline, &scratch);
    struct table kernel_table = {0}, graph_table = {0};

    KP_EACH (operation, timeline->operations) {
        if (operation->kind != KP_OPERATION_KERNEL)
            continue;
        struct tally *row = count_run(&kernel_table, &timeline->shapes.items[operation->shape]);
        KP_PUSH(row->duration, operation->end - operation->start);
        const struct kp_call *call =
            operation->call == KP_NONE ? NULL : &timeline->calls.items[operation->call];
        if (call && call->category == KP_LAUNCH) {
            add_call(&kernel_table, row, call, sites->of_call[operation->call]);
            add_latency(row, call, operation, idle[operation - timeline->operations.items]);
        } else if (call && !row->site_votes) {
            row->kernel.site = sites->of_call[operation->call];
        }
    }
    KP_EACH (call, timeline->calls) {
        uint32_t site = sites->of_call[call - timeline->calls.items];
        if (kp_took_effect(call) && call->category == KP_GRAPH_LAUNCH)
            add_graph_launch(&graph_table, timeline, call, site, idle);
        else if (kp_is_untimed_launch(call))
            add_call(&kernel_table, count_run(&kernel_table, &timeline->shapes.items[call->object]),
                     call, site);
    }
    finish(&kernel_table, kernels, pool);
    finish(&graph_table, graphs, pool);
}
