/* The words that every format for people shares. They may hold names from the trace, unescaped. */
#pragma once

#include "analyzer/explain/job/job.h"

enum {
    KP_COMMAND_COLUMNS = 44
};

/* "python sim.py · NVIDIA H200" */
const char *kp_describe_process(struct kp_pool *pool, const struct kp_analysis *analysis);

/* "300 steps of 12.3 µs (11.0 µs without kprobe) · start-up 1.20 s", or "" with no window. */
const char *kp_describe_window(struct kp_pool *pool, const struct kp_explanation *explanation);

/* What follows the verdict's name. There must be a window. */
const char *kp_describe_verdict(struct kp_pool *pool, const struct kp_explanation *explanation);

/* Sentences on what the explanation rests on, if that is a sample of the run or its steps are
 * uneven; else "". */
const char *kp_describe_sampling(struct kp_pool *pool, const struct kp_analysis *analysis);

/* A sentence on how busy each device is in the window, if there are several; else "". */
const char *kp_describe_devices(struct kp_pool *pool, const struct kp_analysis *analysis);

/* The whole run's three lines. The last is NULL if no thread made two calls. */
const char *kp_describe_calls(struct kp_pool *pool, const struct kp_totals *totals);
const char *kp_describe_gpu(struct kp_pool *pool, const struct kp_totals *totals);
const char *kp_describe_host(struct kp_pool *pool, const struct kp_totals *totals);

struct kp_ledger_row {
    const char *name, *meaning;
    enum kp_account account;
    int64_t ns;
};

typedef KP_ARRAY(struct kp_ledger_row) kp_ledger_rows;

/* The accounts, largest first, with communication split off from `kernel`. */
kp_ledger_rows kp_list_accounts(struct kp_pool *pool, const struct kp_ledger *ledger);

/* "1.25x", "12x" */
const char *kp_times(struct kp_pool *pool, double speedup);

struct kp_advice {
    double speedup;
    const char *text;
};

struct kp_digest {
    KP_ARRAY(struct kp_advice) worthwhile;
    const char *nothing;    /* a sentence if there are none of those, else NULL */
    const char *negligible; /* a list of the others, or NULL */
};

struct kp_digest kp_digest_findings(struct kp_pool *pool, const struct kp_analysis *analysis);

/* "sim.py:12 in advance" */
const char *kp_describe_site(struct kp_pool *pool, const struct kp_site *site);

/* "1024 × 128", with a ~ if the kernel has several shapes, or "-". */
const char *kp_describe_shape(struct kp_pool *pool, const struct kp_kernel *kernel);

/* "1,000", with a ~ if it is estimated. */
const char *kp_describe_count(struct kp_pool *pool, const struct kp_kernel *kernel);

/* "python train.py · 16 ranks on 2 hosts" */
const char *kp_describe_job(struct kp_pool *pool, const struct kp_job *job);

/* "rank 3", or "pid 123" */
const char *kp_member_name(struct kp_pool *pool, const struct kp_job *job,
                           const struct kp_member *member);

/* Who the straggler is and why, or that there is none. */
const char *kp_describe_straggler(struct kp_pool *pool, const struct kp_job *job);

/* "15 host-bound, 1 mixed" */
const char *kp_describe_verdicts(struct kp_pool *pool, const struct kp_job *job);

/* Which processes have the finding, what it is and what to do. */
const char *kp_describe_job_finding(struct kp_pool *pool, const struct kp_job *job,
                                    const struct kp_job_finding *finding);

#define KP_JOB_GAINS_NOTE "A gain is one process's own; the job is as slow as its slowest."

const char *kp_describe_job_warning(struct kp_pool *pool, const struct kp_job_warning *warning);

/* The totals, then whatever holds a hundredth of the step in any process. Ends with KP_MEASURES. */
const int *kp_list_measures(struct kp_pool *pool, const struct kp_job *job);
