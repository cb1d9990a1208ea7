/* small-grid: a long kernel on the critical path that leaves most of the device idle. What a better
 * launch would gain depends on the kernel, so nothing is predicted. */
#include "analyzer/explain/rules/rule.h"

#include "analyzer/frameworks/framework.h"
#include "analyzer/util/text.h"

#include <math.h>

enum {
    SHORTEST_KERNEL_NS = 10000, /* below this, a kernel is mostly its own launch */
    LEAST_SHARE_DIVISOR = 10,   /* of the window; a kernel with less has little to gain */
    FEW_BLOCKS_DIVISOR = 4,     /* of the multiprocessors; with more blocks, a gain is not sure */
    FULL_WARPS_PERCENT = 75,    /* a block of 100 threads fills 78%, and loses little */
};

static const struct kp_wording wording = {
    "makes", "launch", "Give each element a thread, in blocks of 128 or 256." KP_PARALLEL_CAVEAT,
    .topic = "small-grid"};

struct use {
    size_t count;
    int64_t duration;
    uint32_t operation;
};

static uint64_t product(const uint32_t *sizes)
{
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

/* What is wrong with the shape, or NULL. */
static const char *fault_of(const struct kp_timeline *timeline,
                            const struct kp_operation *operation, struct kp_pool *pool)
{
    const struct kp_shape *shape = &timeline->shapes.items[operation->shape];
    uint64_t blocks = product(shape->grid), threads = product(shape->block);
    /* Collectives use few blocks by design, to leave room for other kernels. */
    if (kp_is_communication(shape))
        return NULL;
    KP_EACH (device, timeline->devices) {
        uint64_t warp = device->warp_size;
        if (device->ordinal != operation->device || !warp || !blocks || !threads)
            continue;
        const char *size = kp_format(pool, "%s of %s", kp_quantity(pool, blocks, "block"),
                                     kp_quantity(pool, threads, "thread"));
        if (blocks <= device->multiprocessors / FEW_BLOCKS_DIVISOR)
            return kp_format(pool, "%s on %u multiprocessors", size, device->multiprocessors);
        if (threads * 100 < (threads + warp - 1) / warp * warp * FULL_WARPS_PERCENT)
            return kp_format(pool, "%s, in warps of %u", size, device->warp_size);
    }
    return NULL;
}

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = inquiry->timeline;
    struct use *uses = KP_NEW(&scratch, struct use, timeline->shapes.count);
    KP_EACH_CALL (index, inquiry->window)
        KP_EACH_OPERATION (at, timeline, kp_call_at(inquiry, index)) {
            const struct kp_operation *operation = &timeline->operations.items[at];
            struct use *use = &uses[operation->shape];
            *use =
                (struct use){use->count + 1, use->duration + operation->end - operation->start, at};
        }

    int64_t total = inquiry->window->duration - inquiry->ledger->ns[KP_ACCOUNT_PROBE];
    for (size_t shape = 1; shape < timeline->shapes.count; shape++) {
        const struct use *use = &uses[shape];
        int64_t critical = inquiry->ledger->kernel_by_shape[shape];
        if (!use->count || critical * LEAST_SHARE_DIVISOR < total || total <= 0 ||
            use->duration < SHORTEST_KERNEL_NS * (int64_t)use->count)
            continue;
        const struct kp_operation *operation = &timeline->operations.items[use->operation];
        const char *fault = fault_of(timeline, operation, &scratch);
        if (!fault)
            continue;
        uint32_t site = kp_site_of(inquiry, operation->call);
        const char *symbol = timeline->shapes.items[shape].name;
        struct kp_finding *finding = kp_add_finding(inquiry, site, use->count, NAN, &wording);
        finding->leads = critical * 2 >= total;
        finding->summary = kp_format(inquiry->pool, "%s runs %s as %s, for %.0f%% of the time.",
                                     kp_site_label(&scratch, &inquiry->sites->all.items[site]),
                                     symbol ? kp_short_kernel_name(&scratch, symbol) : "a kernel",
                                     fault, 100 * (double)critical / (double)total);
    }
}

const struct kp_rule kp_small_grid_rule = {"small-grid", 0, 0, find};
