#include "analyzer/explain/loops/step_counts.h"

#include "analyzer/explain/host/scalars.h"
#include "analyzer/explain/loops/loop.h"

const struct kp_counter kp_counters[] = {
    {"launches", .categories = 1 << KP_LAUNCH},
    {"graph_launches", .categories = 1 << KP_GRAPH_LAUNCH},
    {"syncs", .categories = 1 << KP_SYNC_DEVICE | 1 << KP_SYNC_STREAM | 1 << KP_SYNC_EVENT},
    {"scalar_reads", .roles = 1 << KP_ROLE_READ},
    {"scalar_writes", .roles = 1 << KP_ROLE_WRITE},
    {"allocations", .categories = 1 << KP_ALLOC},
    {"module_loads", .categories = 1 << KP_LOAD},
    {"kernels", .operation_kind = KP_OPERATION_KERNEL},
    {"copies", .operation_kind = KP_OPERATION_COPY},
    {"memsets", .operation_kind = KP_OPERATION_MEMSET},
    {0},
};

/* By call. Operations that have none count with the one before them. */
static const uint32_t *count_by_call(const struct kp_analysis *analysis,
                                     const struct kp_counter *counter, struct kp_pool *pool)
{
    const struct kp_timeline *timeline = analysis->timeline;
    uint32_t *counts = KP_NEW(pool, uint32_t, timeline->calls.count);
    for (size_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        counts[i] = kp_took_effect(call) && (counter->categories >> call->category & 1 ||
                                             counter->roles >> analysis->roles[i] & 1);
    }
    KP_EACH (operation, timeline->operations)
        counts[kp_submitter(timeline, operation)] += operation->kind == counter->operation_kind;
    return counts;
}

/* A graph that was timed whole does not show its operations. */
static bool shows_operations(const struct kp_timeline *timeline, const struct kp_step *step)
{
    for (uint32_t i = step->first; i < step->end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        if (call->operation == KP_NONE
                ? kp_is_untimed_work(call)
                : timeline->operations.items[call->operation].kind == KP_OPERATION_GRAPH)
            return false;
    }
    return true;
}

struct kp_step_count kp_count_per_step(const struct kp_analysis *analysis,
                                       const struct kp_counter *counter)
{
    KP_SCRATCH(scratch);
    const struct kp_window *window = &analysis->explanation.window;
    const kp_steps *steps = window->loop_steps ? &window->all_steps : &window->steps;
    size_t warm_up = !window->loop_steps || steps->count < KP_FEWEST_STEPS
                         ? 0
                         : KP_MAX(steps->count / KP_WARM_UP_DIVISOR, 1);
    const uint32_t *by_call = count_by_call(analysis, counter, &scratch);
    uint64_t *by_site = KP_NEW(&scratch, uint64_t, analysis->sites.all.count);
    struct kp_step_count result = {0};
    kp_samples counts = {0};
    for (size_t number = warm_up; number < steps->count; number++) {
        const struct kp_step *step = &steps->items[number];
        if (counter->operation_kind && !shows_operations(analysis->timeline, step))
            continue;
        uint64_t before = result.total;
        for (uint32_t i = step->first; i < step->end; i++) {
            uint32_t site = analysis->sites.of_call[i];
            result.total += by_call[i];
            if ((by_site[site] += by_call[i]) > result.site_total) {
                result.site = site;
                result.site_total = by_site[site];
            }
        }
        KP_PUSH(counts, (int64_t)(result.total - before));
        result.most = KP_MAX(result.most, result.total - before);
    }
    result.steps = counts.count;
    result.median = result.steps ? (uint64_t)kp_median_of(&counts) : 0;
    return result;
}
