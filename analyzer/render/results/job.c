#include "analyzer/render/results/job.h"

#include "analyzer/util/text.h"

#include <inttypes.h>

enum {
    MOST_BARS = 16
};

static const double notable_wait = 0.25;     /* of the straggler's excess */
static const double outstanding_gain = 1.25; /* times the median process's */
static const double notable_measure = 0.01;  /* of the step, in any process */

static const char *noun(const struct kp_job *job)
{
    return job->ranked ? "rank" : "process";
}

const char *kp_describe_job(struct kp_pool *pool, const struct kp_job *job)
{
    const char *size = job->ranked && (size_t)job->world_size > job->members.count
                           ? kp_format(pool, "%s of %s", kp_number(pool, job->members.count),
                                       kp_quantity(pool, (uint64_t)job->world_size, "rank"))
                           : kp_quantity(pool, job->members.count, noun(job));
    return kp_format(pool, "%s · %s on %s", kp_short_command(pool, job->command ?: "job"), size,
                     kp_quantity(pool, job->hosts, "host"));
}

static const char *member_name(struct kp_pool *pool, const struct kp_job *job,
                               const struct kp_member *member)
{
    if (job->ranked)
        return kp_format(pool, "rank %" PRId64, member->rank);
    return member->pid == KP_UNKNOWN ? member->path : kp_format(pool, "pid %" PRId64, member->pid);
}

const char *kp_describe_straggler(struct kp_pool *pool, const struct kp_job *job)
{
    const struct kp_member *member = job->straggler;
    const struct kp_job_place *place = job->straggler_place;
    if (!member)
        return kp_format(pool, "no %s stands out from the rest by a tenth of %s", noun(job),
                         job->looping ? "a step" : "the time");
    const char *name = member_name(pool, job, member), *unit = job->looping ? " per step" : "";
    if (job->hosts > 1 && member->host)
        name = kp_format(pool, "%s on %s", name, member->host);
    int account = job->straggler_account;
    int64_t excess = job->straggler_excess;
    const char *where = !place ? kp_format(pool, "in `%s`", kp_measure_name(account))
                        : account == KP_ACCOUNT_PROGRAM
                            ? kp_format(pool, "on the host %s", place->words)
                            : place->words;
    const char *text = kp_format(pool, "%s spends %s more%s than the median %s %s", name,
                                 kp_duration(pool, excess), unit, noun(job), where);
    int64_t waiting =
        job->spreads[KP_MEASURE_COMMUNICATION].median - member->ns[KP_MEASURE_COMMUNICATION];
    return (double)waiting >= notable_wait * (double)excess
               ? kp_format(pool, "%s; the others wait %s for it in communication", text,
                           kp_duration(pool, waiting))
               : text;
}

static const char *describe_verdicts(struct kp_pool *pool, const struct kp_job *job)
{
    const char *text = "";
    for (int verdict = 0; verdict < KP_VERDICTS; verdict++)
        if (job->verdicts[verdict])
            text = kp_format(pool, "%s%s%s %s", text, *text ? ", " : "",
                             kp_number(pool, job->verdicts[verdict]), kp_verdict_names[verdict]);
    return text;
}

static const char *describe_job_finding(struct kp_pool *pool, const struct kp_job *job,
                                        const struct kp_job_finding *finding)
{
    const char *who = member_name(pool, job, &job->members.items[finding->leader]);
    if (finding->processes > 1)
        who = finding->best_speedup >= finding->median_speedup * outstanding_gain
                  ? kp_format(pool, "%s, up to %s in %s",
                              kp_quantity(pool, finding->processes, noun(job)),
                              kp_times(pool, finding->best_speedup), who)
                  : kp_quantity(pool, finding->processes, noun(job));
    return kp_format(pool, "In %s: %s %s", who, finding->summary, finding->advice);
}

static const char *describe_job_warning(struct kp_pool *pool, const struct kp_job_warning *warning)
{
    return kp_format(pool, "in %s, %s%s", kp_quantity(pool, warning->processes, "process"),
                     warning->processes > 1 ? "the first of which says: " : "",
                     warning->first.message);
}

static void put_findings(struct kp_document *document, const struct kp_job *job,
                         struct kp_pool *pool)
{
    size_t shown = KP_MIN(job->findings.count, document->medium->most_findings);
    for (size_t i = 0; i < shown; i++) {
        const struct kp_job_finding *finding = &job->findings.items[i];
        kp_put_finding(document, finding->median_speedup, describe_job_finding(pool, job, finding));
    }
    kp_put_remainder(document, job->findings.count, shown);
    if (shown)
        kp_put_block(document, KP_BLOCK_ASIDE, NULL,
                     "A gain is one process's own; the job is as slow as its slowest.");
    for (size_t i = 0; i < KP_MIN(job->warnings.count, document->medium->most_warnings); i++)
        kp_put_block(document, KP_BLOCK_WARNING, NULL,
                     describe_job_warning(pool, &job->warnings.items[i]));
    kp_put_remainder(document, job->warnings.count, document->medium->most_warnings);
}

static struct kp_bar member_bar(const struct kp_job *job, const struct kp_member *member,
                                struct kp_pool *pool)
{
    struct kp_bar bar = kp_stack_accounts(member->ns);
    kp_add_segment(&bar, kp_measure_name(KP_MEASURE_COMMUNICATION),
                   member->ns[KP_MEASURE_COMMUNICATION]);
    bar.label = member_name(pool, job, member);
    bar.value = kp_duration(pool, member->ns[KP_MEASURE_STEP]);
    return bar;
}

/* Members at even distances, and the straggler. */
static void put_bars(struct kp_document *document, const struct kp_job *job, struct kp_pool *pool)
{
    struct kp_bar bars[MOST_BARS + 1];
    size_t count = 0, distance = (job->members.count + MOST_BARS - 1) / MOST_BARS;
    KP_EACH (member, job->members)
        if ((size_t)(member - job->members.items) % distance == 0 || member == job->straggler)
            bars[count++] = member_bar(job, member, pool);
    kp_put_bars(document, bars, count);
}

static void put_spreads(struct kp_document *document, const struct kp_job *job,
                        struct kp_pool *pool)
{
    const struct kp_column columns[] = {
        {NULL, job->looping ? "per step" : "time", KP_CELL_WORDS, KP_LABEL},
        {NULL, "least", KP_CELL_TIME},
        {NULL, "median", KP_CELL_TIME},
        {NULL, "most", KP_CELL_TIME},
        {NULL, "least in", KP_CELL_WORDS},
        {NULL, "most in", KP_CELL_WORDS},
        {0},
    };
    struct kp_sheet sheet = {NULL, columns, pool};
    for (int row = 0, totals = KP_MEASURES - KP_ACCOUNT_COUNT; row < KP_MEASURES; row++) {
        int measure =
            row < totals ? KP_MEASURES - 1 - row : row - totals; /* the step comes first */
        const struct kp_job_spread *spread = &job->spreads[measure];
        if (measure == KP_ACCOUNT_PROBE ||
            (measure == KP_MEASURE_WORK && !job->spreads[KP_MEASURE_COMMUNICATION].most) ||
            (double)spread->most < notable_measure * (double)job->spreads[KP_MEASURE_STEP].median)
            continue;
        KP_SHEET_ROW(&sheet, kp_text_cell(kp_measure_name(measure)), kp_integer_cell(spread->least),
                     kp_integer_cell(spread->median), kp_integer_cell(spread->most),
                     kp_text_cell(member_name(pool, job, spread->has_least)),
                     kp_text_cell(member_name(pool, job, spread->has_most)));
    }
    kp_put_detail(document, KP_BLOCK_SECTION, "Across the job",
                  job->looping ? "Mean times per step, without kprobe." : "Times without kprobe.");
    put_bars(document, job, pool);
    kp_put_sheet(document, &sheet);
}

void kp_put_job(struct kp_document *document, const struct kp_job *job)
{
    KP_SCRATCH(scratch);
    kp_put_block(document, KP_BLOCK_TITLE, kp_describe_job(&scratch, job),
                 describe_verdicts(&scratch, job));
    kp_put_block(document, KP_BLOCK_VERDICT, job->straggler ? "straggler" : "balanced",
                 kp_describe_straggler(&scratch, job));
    if (job->straggler)
        kp_put_detail(document, KP_BLOCK_ASIDE, "Its trace", job->straggler->path);
    if (document->medium->brief)
        put_spreads(document, job, &scratch);
    put_findings(document, job, &scratch);
    if (!document->medium->brief)
        put_spreads(document, job, &scratch);
}
