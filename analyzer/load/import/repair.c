/* Brings a profiler's raw records up to what the model assumes: small positive times, calls that do
 * not nest, a device clock that obeys causality, overheads that belong to a thread, and a call for
 * each operation. */
#include "analyzer/load/import/builder.h"

#include "analyzer/util/text.h"

#include <inttypes.h>

/* Six and a half days either side of the middle record. */
#define REACH ((int64_t)1 << 49)

enum {
    FIRST_TIME = 1000,
    NOTABLE_SKEW_NS = 100 * 1000,
    LARGEST_SKEW_NS = 1000 * 1000 * 1000,
    OVERHEAD_LOOK_BACK = 64, /* calls */
};

/* With times in whole microseconds, only the correlation id orders some calls. */
static int compare_calls(const void *left, const void *right)
{
    const struct kp_call *a = left, *b = right;
    return a->start != b->start               ? KP_ORDER(a->start, b->start)
           : a->correlation != b->correlation ? KP_ORDER(a->correlation, b->correlation)
                                              : KP_ORDER(b->end, a->end);
}

static int compare_operations(const void *left, const void *right)
{
    return KP_ORDER(((const struct kp_operation *)left)->start,
                    ((const struct kp_operation *)right)->start);
}

static int64_t middle_time(const struct kp_timeline *timeline)
{
    if (timeline->calls.count)
        return timeline->calls.items[timeline->calls.count / 2].start;
    return timeline->operations.count
               ? timeline->operations.items[timeline->operations.count / 2].start
           : timeline->ranges.count ? timeline->ranges.items[0].start
                                    : 0;
}

static bool in_reach(int64_t middle, int64_t start, int64_t end)
{
    return start <= end && middle - start < REACH && end - middle < REACH;
}

/* Drops the items with wild times, and lowers `earliest` to the start of the others. */
#define KEEP_IN_REACH(array, middle, earliest)              \
    do {                                                    \
        size_t kept = 0;                                    \
        KP_EACH (item, array)                               \
            if (in_reach(middle, item->start, item->end)) { \
                (earliest) = KP_MIN(earliest, item->start); \
                (array).items[kept++] = *item;              \
            }                                               \
        (array).count = kept;                               \
    } while (0)

#define SHIFT(array, amount)     \
    KP_EACH (item, array) {      \
        item->start += (amount); \
        item->end += (amount);   \
    }

static void move_origin(struct kp_builder *builder)
{
    struct kp_timeline *timeline = builder->timeline;
    int64_t middle = middle_time(timeline), earliest = middle;
    size_t calls = timeline->calls.count, operations = timeline->operations.count;
    KEEP_IN_REACH(timeline->calls, middle, earliest);
    KEEP_IN_REACH(timeline->operations, middle, earliest);
    KEEP_IN_REACH(timeline->overheads, middle, earliest);
    KEEP_IN_REACH(timeline->ranges, middle, earliest);
    KEEP_IN_REACH(timeline->migrations, middle, earliest);
    timeline->untimed_operations += operations - timeline->operations.count;
    if (timeline->calls.count < calls)
        kp_add_warning(timeline, "untimed-calls", "%s left out: given an impossible time",
                       kp_quantity(&timeline->pool, calls - timeline->calls.count, "call"));

    builder->origin = earliest - FIRST_TIME;
    timeline->epoch += builder->origin;
    if (earliest >= 0)
        kp_import_property(builder, "clock_origin",
                           kp_format(&timeline->pool, "%" PRId64, builder->origin));
    SHIFT(timeline->calls, -builder->origin)
    SHIFT(timeline->operations, -builder->origin)
    SHIFT(timeline->overheads, -builder->origin)
    SHIFT(timeline->ranges, -builder->origin)
    SHIFT(timeline->migrations, -builder->origin)
}

/* Rounding to microseconds makes neighbours look nested too, so times alone do not tell. */
static bool is_nested(const struct kp_timeline *timeline, const struct kp_call *outer,
                      const struct kp_call *inner)
{
    const struct kp_function *functions = timeline->functions.items;
    if (inner->start >= outer->end)
        return false;
    return (inner->correlation && inner->correlation == outer->correlation) ||
           (inner->end <= outer->end && kp_is_driver_name(functions[inner->function].name) &&
            !kp_is_driver_name(functions[outer->function].name));
}

/* The outer call is the one that the program made. It takes over what the inner one submitted. */
static void fold_nested_calls(struct kp_builder *builder)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(renumbered);
    struct kp_timeline *timeline = builder->timeline;
    uint32_t *last = KP_NEW(&scratch, uint32_t, timeline->threads.count), kept = 0;
    KP_EACH (call, timeline->calls) {
        struct kp_call *outer =
            last[call->thread] ? &timeline->calls.items[last[call->thread] - 1] : NULL;
        if (!outer || !is_nested(timeline, outer, call)) {
            timeline->calls.items[kept] = *call;
            last[call->thread] = ++kept;
            continue;
        }
        if (call->category == KP_LOAD && outer->category != KP_LOAD)
            KP_PUSH(timeline->overheads, (struct kp_span){call->start, call->end, call->thread,
                                                          KP_OVERHEAD_LAZY_LOAD, NULL});
        if (!outer->correlation)
            outer->correlation = call->correlation;
        else if (call->correlation)
            kp_map_put(&renumbered, call->correlation, outer->correlation);
    }
    timeline->calls.count = kept;
    KP_EACH (operation, timeline->operations)
        operation->correlation =
            kp_map_get(&renumbered, operation->correlation) ?: operation->correlation;
    KP_EACH (note, builder->call_notes)
        note->correlation = kp_map_get(&renumbered, note->correlation) ?: note->correlation;
}

/* A few operations far ahead of their calls are corrupt, and the join leaves them out. Many mean
 * that the profiler converted the device's clock badly. */
static void align_device_clock(struct kp_timeline *timeline)
{
    KP_SCRATCH_MAP(calls);
    for (uint32_t i = 0; i < timeline->calls.count; i++)
        if (timeline->calls.items[i].correlation)
            kp_map_put(&calls, timeline->calls.items[i].correlation, i + 1);
    size_t early_operations = 0;
    int64_t skew = 0;
    KP_EACH (operation, timeline->operations) {
        uint32_t number = kp_map_get(&calls, operation->correlation);
        int64_t early = number ? timeline->calls.items[number - 1].start - operation->start : 0;
        if (early > NOTABLE_SKEW_NS && early < LARGEST_SKEW_NS) {
            early_operations++;
            skew = KP_MAX(skew, early);
        }
    }
    if (early_operations <= timeline->operations.count / 100)
        return;
    SHIFT(timeline->operations, skew)
    kp_add_warning(timeline, "clock-skew",
                   "kernels start up to %s before their calls, so all device times were moved that "
                   "much later; latencies and waits are uncertain by as much",
                   kp_duration(&timeline->pool, skew));
}

/* The PyTorch profiler names no thread for an overhead. The call around it does. */
static void place_overheads(struct kp_timeline *timeline)
{
    KP_EACH (overhead, timeline->overheads) {
        if (timeline->threads.items[overhead->thread] != KP_NONE)
            continue;
        uint32_t end = kp_first_call_from(timeline, overhead->start + 1);
        for (uint32_t i = end; i-- && end - i <= OVERHEAD_LOOK_BACK;)
            if (timeline->calls.items[i].end >= overhead->end) {
                overhead->thread = timeline->calls.items[i].thread;
                break;
            }
    }
}

void kp_repair_records(struct kp_builder *builder)
{
    KP_SORT(builder->timeline->calls, compare_calls);
    move_origin(builder);
    fold_nested_calls(builder);
    align_device_clock(builder->timeline);
    place_overheads(builder->timeline);
    KP_SORT(builder->timeline->operations, compare_operations);
    kp_infer_missing_calls(builder->timeline);
    KP_SORT(builder->timeline->calls, compare_calls);
}
