#include "analyzer/explain/loops/step_counts.h"

#include "analyzer/explain/host/scalars.h"

const struct kp_counter kp_counters[KP_COUNTERS] = {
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
};

struct amounts {
    uint64_t of[KP_COUNTERS];
    uint64_t hidden; /* calls that do not show their operations */
};

/* How many steps had each count. */
struct frequency {
    uint64_t count, steps;
};

struct histogram {
    KP_ARRAY(struct frequency) all;
    struct kp_map numbers;
    size_t latest;
    KP_ARRAY(uint64_t) by_site;
};

/* An operation that has no call counts with the one before it. */
struct orphan {
    uint32_t call, kind;
};

struct kp_step_tally {
    const struct kp_timeline *timeline;
    const struct kp_sites *sites;
    const struct kp_cutter *cutter;
    const uint8_t *roles;
    uint32_t by_category[KP_CATEGORIES], by_role[KP_ROLE_FILL + 1],
        by_kind[KP_OPERATION_KINDS]; /* sets of counters */
    KP_ARRAY(struct orphan) orphans;
    size_t next_orphan;

    struct amounts now, at_mark, at_start;
    bool counts; /* the open step does */
    struct histogram histograms[KP_COUNTERS];
};

static uint64_t warm_up_of(uint64_t steps)
{
    return steps < KP_FEWEST_STEPS ? 0 : KP_MAX(steps / KP_WARM_UP_DIVISOR, 1);
}

struct kp_step_tally *kp_new_step_tally(const struct kp_timeline *timeline,
                                        const struct kp_sites *sites,
                                        const struct kp_cutter *cutter)
{
    struct kp_step_tally *tally = kp_checked(malloc(sizeof *tally));
    *tally = (struct kp_step_tally){timeline, sites, cutter, .counts = !cutter};
    for (uint32_t i = 0; i < KP_COUNTERS; i++) {
        for (size_t category = 0; category < KP_CATEGORIES; category++)
            tally->by_category[category] |= (kp_counters[i].categories >> category & 1) << i;
        for (size_t role = 0; role < KP_COUNT(tally->by_role); role++)
            tally->by_role[role] |= (kp_counters[i].roles >> role & 1) << i;
        if (kp_counters[i].operation_kind)
            tally->by_kind[kp_counters[i].operation_kind] |= 1 << i;
    }
    return tally;
}

static int compare_orphans(const void *left, const void *right)
{
    const struct orphan *a = left, *b = right;
    return KP_ORDER(a->call, b->call);
}

void kp_begin_part(struct kp_step_tally *tally, const struct kp_part *part, const uint8_t *roles)
{
    tally->roles = roles;
    tally->orphans.count = tally->next_orphan = 0;
    KP_EACH (operation, tally->timeline->operations)
        if ((operation->call == KP_NONE ||
             kp_is_inferred(&tally->timeline->calls.items[operation->call])) &&
            part->first < part->end && kp_part_has(part, operation))
            KP_PUSH(tally->orphans,
                    (struct orphan){
                        KP_MIN(KP_MAX(kp_submitter(tally->timeline, operation), part->first),
                               part->end - 1),
                        operation->kind});
    KP_SORT(tally->orphans, compare_orphans);
}

static void add(struct kp_step_tally *tally, uint32_t counters, uint32_t site)
{
    for (; counters; counters &= counters - 1) {
        int counter = __builtin_ctz(counters);
        tally->now.of[counter]++;
        if (tally->counts)
            ++*KP_AT(tally->histograms[counter].by_site, site);
    }
}

static void add_call(struct kp_step_tally *tally, uint32_t index)
{
    const struct kp_timeline *timeline = tally->timeline;
    const struct kp_call *call = &timeline->calls.items[index];
    uint32_t site = tally->sites->of_call[index];
    if (kp_took_effect(call))
        add(tally, tally->by_category[call->category] | tally->by_role[tally->roles[index]], site);
    tally->now.hidden += kp_is_untimed_work(call);
    KP_EACH_OPERATION (at, timeline, call) {
        uint16_t kind = timeline->operations.items[at].kind;
        add(tally, tally->by_kind[kind], site);
        tally->now.hidden += kind == KP_OPERATION_GRAPH;
    }
    for (; tally->next_orphan < tally->orphans.count &&
           tally->orphans.items[tally->next_orphan].call <= index;
         tally->next_orphan++)
        if (tally->orphans.items[tally->next_orphan].call == index)
            add(tally, tally->by_kind[tally->orphans.items[tally->next_orphan].kind], site);
}

static void add_step(struct kp_step_tally *tally, const struct amounts *start,
                     const struct amounts *end)
{
    for (size_t i = 0; i < KP_COUNTERS; i++) {
        struct histogram *histogram = &tally->histograms[i];
        uint64_t count = end->of[i] - start->of[i];
        if (kp_counters[i].operation_kind && end->hidden != start->hidden)
            continue;
        if (!histogram->all.count || histogram->all.items[histogram->latest].count != count) {
            histogram->latest = kp_map_number(&histogram->numbers, count) - 1;
            KP_AT(histogram->all, histogram->latest)->count = count;
        }
        histogram->all.items[histogram->latest].steps++;
    }
}

static void take_cut(struct kp_step_tally *tally, unsigned cut)
{
    if (cut & KP_CUT_MARK)
        tally->at_mark = tally->now;
    if ((cut & KP_CUT_END) && tally->counts)
        add_step(tally, &tally->at_start, &tally->at_mark);
    if (cut & (KP_CUT_END | KP_CUT_DROP))
        tally->counts = false;
    if (!(cut & (KP_CUT_NEXT | KP_CUT_TAKEN | KP_CUT_OPEN)))
        return;
    const struct kp_cutter *cutter = tally->cutter;
    tally->at_start = cut & KP_CUT_OPEN ? tally->now : tally->at_mark;
    tally->counts = cutter->steps > warm_up_of(cutter->loop->steps) &&
                    (!(cut & KP_CUT_OPEN) || kp_keeps_first_steps(cutter->loop));
}

void kp_tally_call(struct kp_step_tally *tally, unsigned cut, uint32_t index)
{
    if (cut)
        take_cut(tally, cut);
    if (!(cut & KP_CUT_RIVAL))
        add_call(tally, index);
}

static int compare_frequencies(const void *left, const void *right)
{
    const struct frequency *a = left, *b = right;
    return KP_ORDER(a->count, b->count);
}

static struct kp_step_count sum_up(struct histogram *histogram)
{
    struct kp_step_count result = {0};
    KP_SORT(histogram->all, compare_frequencies);
    KP_EACH (frequency, histogram->all) {
        result.steps += frequency->steps;
        result.most = frequency->count;
    }
    uint64_t below = 0, total = 0, largest = 0;
    KP_EACH (frequency, histogram->all) {
        result.median = below * 2 < result.steps ? frequency->count : result.median;
        below += frequency->steps;
    }
    KP_EACH (count, histogram->by_site) {
        total += *count;
        if (*count > largest && result.most)
            largest = *count, result.site = (uint32_t)(count - histogram->by_site.items);
    }
    result.site_share = (double)largest / (double)KP_MAX(total, 1);
    free(histogram->all.items);
    free(histogram->by_site.items);
    kp_map_deinit(&histogram->numbers);
    return result;
}

void kp_finish_step_tally(struct kp_step_tally *tally, unsigned cut,
                          struct kp_step_count counts[KP_COUNTERS])
{
    take_cut(tally, tally->cutter ? cut : KP_CUT_MARK | KP_CUT_END);
    for (size_t i = 0; i < KP_COUNTERS; i++)
        counts[i] = sum_up(&tally->histograms[i]);
    free(tally->orphans.items);
    free(tally);
}

void kp_count_in_window(struct kp_step_count counts[KP_COUNTERS], const struct kp_window *window,
                        const struct kp_timeline *timeline, const struct kp_sites *sites,
                        const uint8_t *roles)
{
    struct kp_step_tally *tally = kp_new_step_tally(timeline, sites, NULL);
    kp_begin_part(tally, &(struct kp_part){0, (uint32_t)timeline->calls.count, UINT32_MAX}, roles);
    const kp_steps *steps = window->loop_steps ? &window->all_steps : &window->steps;
    for (size_t number = window->loop_steps ? warm_up_of(steps->count) : 0; number < steps->count;
         number++) {
        struct amounts start = tally->now;
        for (uint32_t i = steps->items[number].first; i < steps->items[number].end; i++)
            add_call(tally, i);
        add_step(tally, &start, &tally->now);
    }
    tally->counts = false;
    kp_finish_step_tally(tally, 0, counts);
}
