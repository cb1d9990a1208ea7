#include "analyzer/explain/totals/totals.h"

#include "analyzer/explain/host/scalars.h"
#include "analyzer/explain/totals/estimate.h"

#include <string.h>

/* Copies and memsets that were not timed are taken to last as long as the timed ones of the same
 * direction and power of two in size. */
enum {
    SHORTEST_SWITCH_NS = 100 * 1000, /* that is worth looking for in a gap */
    TRANSFER_KINDS = 16,
    TRANSFER_SIZES = 64
};

struct kp_adder {
    const struct kp_timeline *timeline;
    const struct kp_sites *sites;
    struct kp_totals totals;
    KP_ARRAY(struct kp_site_totals) by_site;
    struct kp_distribution *by_function, gaps;
    int64_t *last_end; /* by thread */

    struct kp_estimate transfers[TRANSFER_KINDS][TRANSFER_SIZES];
    int64_t operation_ns;
    struct kp_stretch span;
    bool undrained;    /* untimed work may still be running at the span's end */
    kp_stretches open; /* busy stretches that a later part's operations may yet overlap */
    struct kp_pool pool;
};

static inline void count_call(struct kp_call_counts *counts, const struct kp_call *call,
                              uint8_t role, int64_t gap)
{
    counts->call_ns += call->end - call->start;
    counts->host_ns += gap;
    if (!kp_took_effect(call))
        return;
    counts->launches += call->category == KP_LAUNCH;
    if (call->category == KP_LAUNCH && !role)
        return;
    counts->graph_launches += call->category == KP_GRAPH_LAUNCH;
    counts->syncs += kp_is_sync(call);
    counts->scalar_reads += role == KP_ROLE_READ;
    counts->scalar_writes += role == KP_ROLE_WRITE;
    counts->fills += role == KP_ROLE_FILL;
    counts->transfers += call->category == KP_COPY && !role;
}

static void add_counts(struct kp_call_counts *sum, const struct kp_call_counts *counts)
{
    sum->launches += counts->launches;
    sum->graph_launches += counts->graph_launches;
    sum->syncs += counts->syncs;
    sum->scalar_reads += counts->scalar_reads;
    sum->scalar_writes += counts->scalar_writes;
    sum->fills += counts->fills;
    sum->transfers += counts->transfers;
    sum->call_ns += counts->call_ns;
    sum->host_ns += counts->host_ns;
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

struct kp_adder *kp_start_adding(const struct kp_timeline *timeline, const struct kp_sites *sites)
{
    struct kp_adder *adder = kp_checked(calloc(1, sizeof *adder));
    adder->timeline = timeline;
    adder->sites = sites;
    adder->by_function = KP_NEW(&adder->pool, struct kp_distribution, timeline->functions.count);
    adder->last_end = KP_NEW(&adder->pool, int64_t, timeline->threads.count);
    adder->span.start = INT64_MAX;
    return adder;
}

static void add_transfer(struct kp_adder *adder, const struct kp_call *call)
{
    unsigned kind =
        (call->flags & (KP_FROM_HOST | KP_TO_HOST | KP_PINNED)) | (call->category == KP_MEMSET);
    struct kp_estimate *alike = &adder->transfers[kind][__builtin_clzll(call->bytes | 1)];
    const struct kp_operation *operations = adder->timeline->operations.items;
    alike->untimed += kp_is_between_windows(call);
    KP_EACH_OPERATION (at, adder->timeline, call)
        kp_add_timed(alike, call, operations[at].end - operations[at].start, at == call->operation,
                     NULL);
}

static void add_submission(struct kp_adder *adder, const struct kp_call *call,
                           struct kp_site_totals *site)
{
    if (!site->submissions++)
        site->submitting.start = call->start;
    site->submitting.end = call->end;
    if (call->category == KP_COPY || call->category == KP_MEMSET)
        add_transfer(adder, call);
    if (!kp_is_between_windows(call)) {
        adder->totals.launches_without_kernel += kp_is_untimed_launch(call);
    } else if (call->operation == KP_NONE) {
        adder->totals.between_windows++;
        adder->span.end = KP_MAX(adder->span.end, call->end);
        adder->undrained = true;
    }
}

static void add_calls(struct kp_adder *adder, const struct kp_part *part, const uint8_t *roles)
{
    const struct kp_timeline *timeline = adder->timeline;
    (void)KP_AT_IN(&adder->pool, adder->by_site, adder->sites->all.count);
    adder->totals.calls += part->end - part->first;
    for (uint32_t i = part->first; i < part->end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        struct kp_site_totals *site = &adder->by_site.items[adder->sites->of_call[i]];
        if (call->resumes)
            memset(adder->last_end, 0, timeline->threads.count * sizeof *adder->last_end);
        int64_t *last_end = &adder->last_end[call->thread];
        int64_t gap = *last_end ? KP_MAX(call->start - *last_end, 0) : 0;
        if (gap >= SHORTEST_SWITCH_NS)
            gap -= kp_switching_time(timeline, (struct kp_stretch){*last_end, call->start});
        if (*last_end)
            kp_observe(&adder->gaps, gap);
        *last_end = call->end;
        count_call(&site->counts, call, roles[i], gap);
        kp_observe(&adder->by_function[call->function], call->end - call->start);
        adder->totals.escaped_calls += !!(call->flags & KP_ESCAPED);
        if (kp_submits(call)) {
            add_submission(adder, call, site);
        } else if (adder->undrained && kp_drains(call)) {
            adder->span.end = KP_MAX(adder->span.end, call->end);
            adder->undrained = false;
        }
    }
}

/* Takes stretches in the order of their starts. Those that end by the horizon are counted. */
static inline void add_busy(struct kp_adder *adder, struct kp_stretch stretch, int64_t horizon)
{
    struct kp_stretch *last = adder->open.count ? &adder->open.items[adder->open.count - 1] : NULL;
    if (last && stretch.start <= last->end) {
        last->end = KP_MAX(last->end, stretch.end);
    } else if (last && last->end <= horizon) {
        adder->totals.busy_ns += last->end - last->start;
        *last = stretch;
    } else {
        KP_PUSH(adder->open, stretch);
    }
}

static void add_operations(struct kp_adder *adder, const struct kp_part *part)
{
    struct kp_totals *totals = &adder->totals;
    kp_stretches earlier = adder->open;
    adder->open = (kp_stretches){0};
    size_t next = 0;
    KP_EACH (operation, adder->timeline->operations) {
        if (!kp_part_has(part, operation))
            continue;
        totals->operations[operation->kind]++;
        adder->operation_ns += operation->end - operation->start;
        if (operation->kind == KP_OPERATION_KERNEL) {
            totals->kernel_ns += operation->end - operation->start;
            totals->kernels_without_call +=
                operation->call == KP_NONE ||
                kp_is_inferred(&adder->timeline->calls.items[operation->call]);
        }
        adder->span = (struct kp_stretch){KP_MIN(adder->span.start, operation->start),
                                          KP_MAX(adder->span.end, operation->end)};
        while (next < earlier.count && earlier.items[next].start <= operation->start)
            add_busy(adder, earlier.items[next++], part->horizon);
        add_busy(adder, (struct kp_stretch){operation->start, operation->end}, part->horizon);
    }
    while (next < earlier.count)
        add_busy(adder, earlier.items[next++], part->horizon);
    free(earlier.items);
}

void kp_add_part(struct kp_adder *adder, const struct kp_part *part, const uint8_t *roles)
{
    add_calls(adder, part, roles);
    add_operations(adder, part);
}

static void finish_device(struct kp_adder *adder, const struct kp_untimed *untimed)
{
    struct kp_totals *totals = &adder->totals;
    const struct kp_timeline *timeline = adder->timeline;
    if (adder->span.start == INT64_MAX) {
        if (!kp_has_device_times(timeline) || kp_has_gpu_work(timeline))
            totals->kernel_ns = totals->busy_ns = totals->span_ns = KP_UNKNOWN;
        return;
    }
    KP_EACH (stretch, adder->open)
        totals->busy_ns += stretch->end - stretch->start;
    totals->span_ns = adder->span.end - adder->span.start;
    /* Another profiler's totals are given as it would give them. */
    if (timeline->tool)
        return;
    totals->kernel_ns += untimed->launched_ns + untimed->in_graphs_ns;
    totals->never_timed = untimed->unknown_launches;
    totals->estimated = totals->between_windows || untimed->in_graphs_ns;

    double untimed_ns = (double)(untimed->launched_ns + untimed->replays_ns);
    for (int kind = 0; kind < TRANSFER_KINDS; kind++)
        for (int size = 0; size < TRANSFER_SIZES; size++)
            untimed_ns += kp_finish_estimate(&adder->transfers[kind][size], 0, NULL);
    /* The untimed work is taken to overlap as much as the timed work does. */
    untimed_ns *= (double)totals->busy_ns / (double)KP_MAX(adder->operation_ns, 1);
    totals->busy_ns += (int64_t)KP_MIN(untimed_ns, (double)(totals->span_ns - totals->busy_ns));
}

void kp_finish_adding(struct kp_adder *adder, struct kp_totals *totals,
                      const struct kp_untimed *untimed, struct kp_pool *pool)
{
    finish_device(adder, untimed);
    *totals = adder->totals;
    totals->host_gaps = kp_sum_up(&adder->gaps);
    KP_EACH (row, adder->by_site) {
        add_counts(&totals->counts, &row->counts);
        if (activity(&row->counts))
            KP_PUSH_IN(pool, totals->sites, *row)->site =
                &adder->sites->all.items[row - adder->by_site.items];
    }
    for (size_t i = 0; i < adder->timeline->functions.count; i++) {
        struct kp_function_totals row = {adder->timeline->functions.items[i].name,
                                         kp_sum_up(&adder->by_function[i])};
        if (i && row.time.count)
            KP_PUSH_IN(pool, totals->functions, row);
    }
    KP_SORT(totals->sites, compare_sites);
    KP_SORT(totals->functions, compare_functions);

    free(adder->open.items);
    kp_pool_deinit(&adder->pool);
    free(adder);
}

bool kp_has_gpu_work(const struct kp_timeline *timeline)
{
    KP_EACH (call, timeline->calls)
        if (kp_submits(call))
            return true;
    return timeline->operations.count;
}

bool kp_did_nothing(const struct kp_timeline *timeline)
{
    return timeline->complete && !kp_has_gpu_work(timeline) &&
           !kp_property(timeline, "unread_category");
}
