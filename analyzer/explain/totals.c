#include "analyzer/explain/totals.h"

#include "analyzer/explain/scalars.h"

#include <string.h>

static void count_call(struct kp_call_counts *counts, const struct kp_call *call, uint8_t role,
                       int64_t gap)
{
    counts->call_ns += call->end - call->start;
    counts->host_ns += gap;
    if (!kp_took_effect(call))
        return;
    counts->launches += call->category == KP_LAUNCH;
    counts->graph_launches += call->category == KP_GRAPH_LAUNCH;
    counts->syncs += kp_is_sync(call);
    counts->scalar_reads += role == KP_ROLE_READ;
    counts->scalar_writes += role == KP_ROLE_WRITE;
    counts->fills += role == KP_ROLE_FILL;
    counts->transfers += call->category == KP_COPY && !role;
}

static uint64_t activity(const struct kp_call_counts *counts)
{
    return counts->launches + counts->graph_launches + counts->syncs + counts->scalar_reads +
           counts->scalar_writes + counts->fills + counts->transfers;
}

static int compare_sites(const void *left, const void *right)
{
    const struct kp_site_totals *a = left, *b = right;
    int order = KP_ORDER(activity(&b->counts), activity(&a->counts));
    return order ? order : KP_ORDER(a->site, b->site);
}

static int compare_functions(const void *left, const void *right)
{
    const struct kp_function_totals *a = left, *b = right;
    int order = KP_ORDER(b->time.total, a->time.total);
    return order ? order : strcmp(a->name, b->name);
}

static void add_up_calls(struct kp_totals *totals, const struct kp_timeline *timeline,
                         const struct kp_sites *sites, const uint8_t *roles)
{
    KP_SCRATCH(scratch);
    struct kp_call_counts *by_site = KP_NEW(&scratch, struct kp_call_counts, sites->all.count);
    kp_samples *by_function = KP_NEW(&scratch, kp_samples, timeline->functions.count), gaps = {0};
    int64_t *last_end = KP_NEW(&scratch, int64_t, timeline->threads.count);

    for (size_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        int64_t gap = 0;
        if (last_end[call->thread])
            gap = *KP_PUSH(gaps, KP_MAX(call->start - last_end[call->thread], 0));
        last_end[call->thread] = call->end;
        count_call(&totals->counts, call, roles[i], gap);
        count_call(&by_site[sites->of_call[i]], call, roles[i], gap);
        KP_PUSH(by_function[call->function], call->end - call->start);
        totals->escaped_calls += !!(call->flags & KP_ESCAPED);
        totals->launches_without_kernel += kp_is_untimed_launch(call);
    }
    totals->host_gaps = kp_spread_of(&gaps);
    for (size_t i = 0; i < sites->all.count; i++)
        if (activity(&by_site[i]))
            KP_PUSH(totals->sites, (struct kp_site_totals){&sites->all.items[i], by_site[i]});
    for (size_t i = 0; i < timeline->functions.count; i++)
        if (by_function[i].count)
            KP_PUSH(totals->functions, (struct kp_function_totals){
                                           timeline->functions.items[i].name,
                                           kp_spread_of(&by_function[i]),
                                       });
}

static void add_up_operations(struct kp_totals *totals, const struct kp_timeline *timeline)
{
    int64_t busy_until = 0;
    KP_EACH (operation, timeline->operations) {
        totals->operations[operation->kind]++;
        if (operation->kind == KP_OPERATION_KERNEL) {
            totals->kernel_ns += operation->end - operation->start;
            totals->kernels_without_call += operation->call == KP_NONE;
        }
        if (operation->end > busy_until) {
            totals->busy_ns += operation->end - KP_MAX(operation->start, busy_until);
            busy_until = operation->end;
        }
    }
    if (timeline->operations.count)
        totals->span_ns = busy_until - timeline->operations.items[0].start;
    else if (!kp_has_device_times(timeline) || kp_has_gpu_work(timeline))
        totals->kernel_ns = totals->busy_ns = totals->span_ns = KP_UNKNOWN;
}

void kp_add_up(struct kp_totals *totals, const struct kp_timeline *timeline,
               const struct kp_sites *sites, const uint8_t *roles, struct kp_pool *pool)
{
    *totals = (struct kp_totals){0};
    add_up_calls(totals, timeline, sites, roles);
    add_up_operations(totals, timeline);
    KP_SORT(totals->sites, compare_sites);
    KP_SORT(totals->functions, compare_functions);
    kp_pool_adopt(pool, totals->sites.items);
    kp_pool_adopt(pool, totals->functions.items);
}

bool kp_has_gpu_work(const struct kp_timeline *timeline)
{
    KP_EACH (call, timeline->calls)
        if (kp_submits(call))
            return true;
    return timeline->operations.count;
}
