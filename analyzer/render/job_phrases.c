#include "analyzer/render/phrases.h"

#include "analyzer/util/text.h"

#include <inttypes.h>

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
    return kp_format(pool, "%s · %s on %s",
                     kp_clip(pool, kp_printable(pool, job->command ?: "job"), KP_COMMAND_COLUMNS),
                     size, kp_quantity(pool, job->hosts, "host"));
}

const char *kp_member_name(struct kp_pool *pool, const struct kp_job *job,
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
    const char *name = kp_member_name(pool, job, member), *unit = job->looping ? " per step" : "";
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
    return waiting * 4 >= excess ? kp_format(pool, "%s; the others wait %s for it in communication",
                                             text, kp_duration(pool, waiting))
                                 : text;
}

const char *kp_describe_verdicts(struct kp_pool *pool, const struct kp_job *job)
{
    const char *text = "";
    for (int verdict = 0; verdict < KP_VERDICTS; verdict++)
        if (job->verdicts[verdict])
            text = kp_format(pool, "%s%s%s %s", text, *text ? ", " : "",
                             kp_number(pool, job->verdicts[verdict]), kp_verdict_names[verdict]);
    return text;
}

const char *kp_describe_job_finding(struct kp_pool *pool, const struct kp_job *job,
                                    const struct kp_job_finding *finding)
{
    const char *who = kp_member_name(pool, job, &job->members.items[finding->leader]);
    if (finding->processes > 1)
        who = finding->best_speedup >= finding->median_speedup * 1.25
                  ? kp_format(pool, "%s, up to %s in %s",
                              kp_quantity(pool, finding->processes, noun(job)),
                              kp_times(pool, finding->best_speedup), who)
                  : kp_quantity(pool, finding->processes, noun(job));
    return kp_format(pool, "In %s: %s %s", who, finding->summary, finding->advice);
}

const char *kp_describe_job_warning(struct kp_pool *pool, const struct kp_job_warning *warning)
{
    return kp_format(pool, "in %s, %s%s", kp_quantity(pool, warning->processes, "process"),
                     warning->processes > 1 ? "the first of which says: " : "",
                     warning->first.message);
}

const int *kp_list_measures(struct kp_pool *pool, const struct kp_job *job)
{
    int *measures = KP_NEW(pool, int, KP_MEASURES + 1), *next = measures;
    for (int row = 0; row < KP_MEASURES; row++) {
        int measure = row < KP_MEASURES - KP_ACCOUNT_COUNT ? KP_MEASURES - 1 - row
                                                           : row - (KP_MEASURES - KP_ACCOUNT_COUNT);
        if (measure != KP_ACCOUNT_PROBE &&
            job->spreads[measure].most * 100 >= job->spreads[KP_MEASURE_STEP].median &&
            (measure != KP_MEASURE_WORK || job->spreads[KP_MEASURE_COMMUNICATION].most))
            *next++ = measure;
    }
    *next = KP_MEASURES;
    return measures;
}
