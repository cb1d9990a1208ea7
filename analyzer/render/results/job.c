#include "analyzer/render/results/job.h"

#include "analyzer/render/phrases.h"
#include "analyzer/util/text.h"

enum {
    MOST_BARS = 16
};

static void put_findings(struct kp_document *document, const struct kp_job *job,
                         struct kp_pool *pool)
{
    size_t shown = KP_MIN(job->findings.count, document->medium->most_findings);
    for (size_t i = 0; i < shown; i++) {
        const struct kp_job_finding *finding = &job->findings.items[i];
        kp_put_finding(document, finding->median_speedup,
                       kp_describe_job_finding(pool, job, finding));
    }
    kp_put_remainder(document, job->findings.count, shown);
    if (shown)
        kp_put_block(document, KP_BLOCK_ASIDE, NULL, KP_JOB_GAINS_NOTE);
    for (size_t i = 0; i < KP_MIN(job->warnings.count, document->medium->most_warnings); i++)
        kp_put_block(document, KP_BLOCK_WARNING, NULL,
                     kp_describe_job_warning(pool, &job->warnings.items[i]));
    kp_put_remainder(document, job->warnings.count, document->medium->most_warnings);
}

static struct kp_bar member_bar(const struct kp_job *job, const struct kp_member *member,
                                struct kp_pool *pool)
{
    struct kp_bar bar = kp_stack_accounts(member->ns);
    kp_add_segment(&bar, kp_measure_name(KP_MEASURE_COMMUNICATION),
                   member->ns[KP_MEASURE_COMMUNICATION]);
    bar.label = kp_member_name(pool, job, member);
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
    for (const int *measure = kp_list_measures(pool, job); *measure < KP_MEASURES; measure++) {
        const struct kp_job_spread *spread = &job->spreads[*measure];
        KP_SHEET_ROW(&sheet, kp_text_cell(kp_measure_name(*measure)),
                     kp_integer_cell(spread->least), kp_integer_cell(spread->median),
                     kp_integer_cell(spread->most),
                     kp_text_cell(kp_member_name(pool, job, spread->has_least)),
                     kp_text_cell(kp_member_name(pool, job, spread->has_most)));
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
                 kp_describe_verdicts(&scratch, job));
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
