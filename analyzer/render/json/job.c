#include "analyzer/render/json/writer.h"

#include "analyzer/render/results/job.h"

static void put_spreads(yajl_gen json, const struct kp_job *job)
{
    kp_json_open(json, "per_step_ns");
    for (int measure = 0; measure < KP_MEASURES; measure++) {
        const struct kp_job_spread *spread = &job->spreads[measure];
        kp_json_open(json, kp_measure_name(measure));
        kp_json_integer(json, "least", spread->least);
        kp_json_integer(json, "median", spread->median);
        kp_json_integer(json, "most", spread->most);
        kp_json_integer(json, "least_process", (int64_t)spread->has_least->number);
        kp_json_integer(json, "most_process", (int64_t)spread->has_most->number);
        yajl_gen_map_close(json);
    }
    yajl_gen_map_close(json);
}

static void put_straggler(yajl_gen json, const struct kp_job *job)
{
    KP_SCRATCH(scratch);
    const struct kp_member *member = job->straggler;
    if (!kp_json_open_if(json, "straggler", member))
        return;
    kp_json_integer(json, "process", (int64_t)member->number);
    kp_json_integer(json, "rank", member->rank);
    kp_json_string(json, "host", member->host);
    kp_json_string(json, "account", kp_measure_name(job->straggler_account));
    kp_json_string(json, "place", job->straggler_place ? job->straggler_place->words : NULL);
    kp_json_integer(json, "excess_ns", job->straggler_excess);
    kp_json_string(json, "summary", kp_describe_straggler(&scratch, job));
    yajl_gen_map_close(json);
}

static void put_findings(yajl_gen json, const struct kp_job *job)
{
    kp_json_open_array(json, "findings");
    KP_EACH (finding, job->findings) {
        kp_json_open(json, NULL);
        kp_json_string(json, "rule", finding->rule);
        kp_json_site(json, &finding->site);
        kp_json_integer(json, "processes", (int64_t)finding->processes);
        kp_json_real(json, "speedup", finding->median_speedup);
        kp_json_real(json, "best_speedup", finding->best_speedup);
        kp_json_integer(json, "best_process", (int64_t)job->members.items[finding->leader].number);
        kp_json_string(json, "summary", finding->summary);
        kp_json_string(json, "advice", finding->advice);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

void kp_json_job(yajl_gen json, const struct kp_job *job)
{
    kp_json_open(json, "job");
    kp_json_integer(json, "processes", (int64_t)job->members.count);
    kp_json_integer(json, "hosts", (int64_t)job->hosts);
    kp_json_integer(json, "world_size",
                    job->ranked && job->world_size ? job->world_size : KP_UNKNOWN);
    kp_json_open(json, "verdicts");
    for (int verdict = 0; verdict < KP_VERDICTS; verdict++)
        if (job->verdicts[verdict])
            kp_json_integer(json, kp_verdict_names[verdict], (int64_t)job->verdicts[verdict]);
    yajl_gen_map_close(json);
    put_spreads(json, job);
    put_straggler(json, job);
    put_findings(json, job);
    kp_json_open(json, "warnings");
    KP_EACH (warning, job->warnings) {
        kp_json_string(json, NULL, warning->first.kind); /* a key, but from a trace */
        kp_json_integer(json, NULL, (int64_t)warning->processes);
    }
    yajl_gen_map_close(json);
    yajl_gen_map_close(json);
}
