#include "analyzer/explain/job/job.h"

#include "analyzer/frameworks/framework.h"

#include <math.h>

enum {
    SMALLEST_PLACE_PERCENT = 1, /* of a step; it bounds the places kept for each process */
    STRAGGLING_PERCENT = 10,    /* of a step: about what a host's speed varies by */
    PLACE_DIVISOR = 3,          /* a place with this share of the excess is named as its cause */
    FEWEST_TO_DIFFER = 3,       /* of two processes, either could be the odd one */
    SPEEDUP_UNIT = 1000000,     /* of a ratio held as an integer */
};

const char *kp_measure_name(int measure)
{
    static const char *const names[] = {"communication", "work", "step"};
    return measure < KP_ACCOUNT_COUNT ? kp_account_descriptions[measure].name
                                      : names[measure - KP_ACCOUNT_COUNT];
}

static void note_identity(struct kp_job *job, const struct kp_analysis *analysis)
{
    const struct kp_timeline *timeline = analysis->timeline;
    struct kp_stretch running = {timeline->epoch + timeline->calls.items[0].start,
                                 timeline->epoch +
                                     timeline->calls.items[timeline->calls.count - 1].end};
    int64_t world_size = KP_MAX(analysis->world_size, 0);
    if (!job->members.count) {
        job->command = kp_keep(&job->pool, analysis->brief_command);
        job->world_size = world_size;
        job->together = running;
        job->ranked = job->looping = true;
    }
    job->together = (struct kp_stretch){KP_MAX(job->together.start, running.start),
                                        KP_MIN(job->together.end, running.end)};
    job->ranked &= analysis->rank != KP_UNKNOWN;
    job->looping &= analysis->explanation.window.loop_steps > 0;
    job->mixes_runs |= world_size != job->world_size ||
                       kp_map_number(&job->ranks, (uint64_t)analysis->rank) <= job->members.count;
    kp_map_number(&job->host_numbers, kp_mix_text(0, kp_property(timeline, "host") ?: ""));
}

static void add_member(struct kp_job *job, const struct kp_analysis *analysis)
{
    const struct kp_explanation *explanation = &analysis->explanation;
    const struct kp_ledger *ledger = &explanation->ledger;
    struct kp_member member = {job->processes,
                               kp_keep(&job->pool, analysis->timeline->path),
                               kp_keep(&job->pool, kp_property(analysis->timeline, "host")),
                               analysis->rank,
                               analysis->pid,
                               explanation->verdict};
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        member.ns[account] = ledger->ns[account];
    member.ns[KP_ACCOUNT_KERNEL] -= ledger->communication;
    member.ns[KP_MEASURE_COMMUNICATION] = ledger->communication;
    member.ns[KP_MEASURE_STEP] = explanation->window.duration - ledger->ns[KP_ACCOUNT_PROBE];
    member.ns[KP_MEASURE_WORK] = member.ns[KP_MEASURE_STEP] - ledger->communication;
    for (int measure = 0; measure < KP_MEASURES; measure++)
        member.ns[measure] /= (int64_t)kp_steps_counted(&explanation->window);
    KP_PUSH_IN(&job->pool, job->members, member);
    job->verdicts[member.verdict]++;
}

/* For the latest member. */
static void add_place(struct kp_job *job, const char *words, int account, int64_t ns)
{
    struct kp_job_place *place = KP_AT_IN(
        &job->pool, job->places, kp_map_number(&job->place_numbers, kp_mix_text(0, words)) - 1);
    if (!place->words)
        *place = (struct kp_job_place){kp_keep(&job->pool, words), account};
    size_t member = job->members.count - 1;
    int64_t *own = KP_AT(place->ns, member);
    if ((*own += ns) > place->most) {
        place->most = *own;
        place->has_most = member;
    }
}

static void add_places(struct kp_job *job, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = analysis->timeline;
    const struct kp_window *window = &analysis->explanation.window;
    const struct kp_ledger *ledger = &analysis->explanation.ledger;
    int64_t steps = (int64_t)kp_steps_counted(window);
    int64_t smallest = KP_MAX(window->duration / 100 * SMALLEST_PLACE_PERCENT, 1);

    for (size_t i = 0; i < analysis->sites.all.count; i++)
        if (ledger->program_by_site[i] >= smallest)
            add_place(job,
                      kp_format(&scratch, "before %s",
                                kp_site_label(&scratch, &analysis->sites.all.items[i])),
                      KP_ACCOUNT_PROGRAM, ledger->program_by_site[i] / steps);
    KP_EACH (shape, timeline->shapes) {
        int64_t ns = ledger->kernel_by_shape[shape - timeline->shapes.items];
        if (ns >= smallest && shape->name && !kp_is_communication(shape))
            add_place(job,
                      kp_format(&scratch, "in %s", kp_short_kernel_name(&scratch, shape->name)),
                      KP_ACCOUNT_KERNEL, ns / steps);
    }
}

static void add_finding(struct kp_job *job, const struct kp_finding *finding,
                        const struct kp_site *site)
{
    KP_SCRATCH(scratch);
    const char *rule = kp_rule_name(finding->rule);
    uint64_t key = kp_mix_text(kp_mix_text((uintptr_t)rule, site->position.file ?: ""),
                               kp_site_label(&scratch, site));
    struct kp_job_finding *merged =
        KP_AT_IN(&job->pool, job->findings, kp_map_number(&job->finding_numbers, key) - 1);
    if (!merged->rule)
        merged->site = (struct kp_site){.position = {kp_keep(&job->pool, site->position.file),
                                                     kp_keep(&job->pool, site->position.function),
                                                     site->position.line},
                                        .module = kp_keep(&job->pool, site->module),
                                        .activity = kp_keep(&job->pool, site->activity)};
    if (!merged->rule || finding->speedup > merged->best_speedup ||
        (isnan(merged->best_speedup) && !isnan(finding->speedup))) {
        merged->rule = rule;
        merged->summary = kp_keep(&job->pool, finding->summary);
        merged->advice = kp_keep(&job->pool, finding->advice);
        merged->leader = job->members.count - 1;
        merged->best_speedup = finding->speedup;
    }
    merged->rank = fmax(merged->rank, finding->rank);
    merged->processes = KP_MIN(merged->processes + 1, job->members.count);
    if (!isnan(finding->speedup))
        KP_PUSH(merged->speedups, llround(finding->speedup * SPEEDUP_UNIT));
}

static void add_warning(struct kp_job *job, const struct kp_warning *warning)
{
    struct kp_job_warning *merged =
        KP_AT_IN(&job->pool, job->warnings,
                 kp_map_number(&job->warning_numbers, kp_mix_text(0, warning->kind)) - 1);
    if (!merged->processes)
        merged->first = (struct kp_warning){kp_keep(&job->pool, warning->kind),
                                            kp_keep(&job->pool, warning->message)};
    merged->processes += merged->last_seen != job->processes + 1;
    merged->last_seen = job->processes + 1;
}

void kp_add_to_job(struct kp_job *job, const struct kp_analysis *analysis)
{
    if (analysis->explanation.window.steps.count) {
        note_identity(job, analysis);
        add_member(job, analysis);
        add_places(job, analysis);
        KP_EACH (finding, analysis->explanation.findings)
            if (!kp_is_negligible(finding))
                add_finding(job, finding, &analysis->sites.all.items[finding->site]);
        KP_EACH (warning, analysis->timeline->warnings)
            add_warning(job, warning);
    }
    job->processes++;
}

static struct kp_job_spread spread_of(const struct kp_job *job, int measure)
{
    kp_samples values = {0};
    const struct kp_member *least = job->members.items, *most = least;
    KP_EACH (member, job->members) {
        KP_PUSH(values, member->ns[measure]);
        least = member->ns[measure] < least->ns[measure] ? member : least;
        most = member->ns[measure] > most->ns[measure] ? member : most;
    }
    return (struct kp_job_spread){least->ns[measure], kp_median_of(&values), most->ns[measure],
                                  least, most};
}

static int64_t excess_of(const struct kp_job *job, const struct kp_member *member, int measure)
{
    return member->ns[measure] - job->spreads[measure].median;
}

/* The place with the largest excess: of any member if `member` is NULL, else its own in one
 * account. */
static const struct kp_job_place *worst_place(const struct kp_job *job,
                                              const struct kp_member *member, int account)
{
    const struct kp_job_place *worst = NULL;
    KP_EACH (place, job->places)
        if ((!member ||
             (&job->members.items[place->has_most] == member && place->account == account)) &&
            (!worst || place->excess > worst->excess))
            worst = place;
    return worst;
}

/* Processes that wait for each other all take the same time. The one that they wait for has the
 * most work beside its collectives. Where they wait on the host, that is hidden in `program`, and
 * the straggler is the one that differs from the rest. */
static void find_straggler(struct kp_job *job)
{
    int64_t notable = KP_MAX(job->spreads[KP_MEASURE_STEP].median / 100 * STRAGGLING_PERCENT, 1);
    const struct kp_member *busiest = job->spreads[KP_MEASURE_WORK].has_most;
    const struct kp_job_place *place = worst_place(job, NULL, 0);
    if (excess_of(job, busiest, KP_MEASURE_WORK) >= notable) {
        job->straggler = busiest;
        for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
            if (account != KP_ACCOUNT_PROBE &&
                excess_of(job, busiest, account) > excess_of(job, busiest, job->straggler_account))
                job->straggler_account = account;
        place = worst_place(job, busiest, job->straggler_account);
        if (place &&
            place->excess * PLACE_DIVISOR >= excess_of(job, busiest, job->straggler_account))
            job->straggler_place = place;
    } else if (job->members.count >= FEWEST_TO_DIFFER && place && place->excess >= notable) {
        job->straggler = &job->members.items[place->has_most];
        job->straggler_account = place->account;
        job->straggler_place = place;
    }
    if (job->straggler)
        job->straggler_excess = job->straggler_place
                                    ? job->straggler_place->excess
                                    : excess_of(job, busiest, job->straggler_account);
}

static int compare_findings(const void *left, const void *right)
{
    const struct kp_job_finding *a = left, *b = right;
    return KP_ORDER(b->rank, a->rank);
}

bool kp_finish_job(struct kp_job *job)
{
    job->hosts = job->host_numbers.count;
    bool concurrent = job->hosts == 1 && job->together.start < job->together.end;
    job->ranked &= !job->mixes_runs;
    if (job->members.count < 2 || !(job->ranked || concurrent))
        return false;
    for (int measure = 0; measure < KP_MEASURES; measure++)
        job->spreads[measure] = spread_of(job, measure);
    KP_EACH (place, job->places) {
        (void)KP_AT(place->ns, job->members.count - 1);
        place->excess = place->most - kp_median_of(&place->ns);
    }
    KP_EACH (finding, job->findings)
        finding->median_speedup =
            finding->speedups.count ? (double)kp_median_of(&finding->speedups) / SPEEDUP_UNIT : NAN;
    KP_SORT(job->findings, compare_findings);
    find_straggler(job);
    return true;
}

void kp_job_deinit(struct kp_job *job)
{
    KP_EACH (place, job->places)
        free(place->ns.items);
    KP_EACH (finding, job->findings)
        free(finding->speedups.items);
    struct kp_map *maps[] = {&job->host_numbers, &job->ranks, &job->place_numbers,
                             &job->finding_numbers, &job->warning_numbers};
    for (size_t i = 0; i < KP_COUNT(maps); i++)
        kp_map_deinit(maps[i]);
    kp_pool_deinit(&job->pool);
}
