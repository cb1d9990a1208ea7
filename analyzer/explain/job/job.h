/* What the processes of one job have in common, and which of them holds the others up.
 *
 * It is shown one process at a time and keeps a few figures of each. Times are means per step,
 * without the probe.
 */
#pragma once

#include "analyzer/explain/analysis.h"

/* The ledger's accounts are measures too, and come first. There `kernel` is less communication. */
enum kp_measure {
    KP_MEASURE_COMMUNICATION = KP_ACCOUNT_COUNT,
    KP_MEASURE_WORK, /* the step less communication, in which a process waits for the others */
    KP_MEASURE_STEP,
    KP_MEASURES
};

const char *kp_measure_name(int measure);

/* A process that did GPU work. */
struct kp_member {
    size_t number; /* among all the processes shown, from 0 */
    const char *path, *host;
    int64_t rank, pid; /* or KP_UNKNOWN */
    enum kp_verdict verdict;
    int64_t ns[KP_MEASURES];
};

struct kp_job_spread {
    int64_t least, median, most;
    const struct kp_member *has_least, *has_most;
};

/* One rule's worthwhile findings on one line. The words are those of the largest gain. */
struct kp_job_finding {
    const char *rule, *summary, *advice;
    struct kp_site site;
    size_t processes, leader;            /* an index into the members */
    double median_speedup, best_speedup; /* NaN if none is predicted */
    double rank;                         /* the highest that a process gave it */
    kp_samples speedups;
};

struct kp_job_warning {
    struct kp_warning first;
    size_t processes, last_seen; /* the latter is a process's number, plus one */
};

/* Host time before a line, or time in a kernel, on the critical path. */
struct kp_job_place {
    const char *words; /* "before train.py:12" */
    int account;
    kp_samples ns;
    int64_t most, excess; /* over the median process */
    size_t has_most;
};

/* Zeroed, it is empty. */
struct kp_job {
    KP_ARRAY(struct kp_member) members;
    size_t processes, hosts; /* the former with those that did no GPU work */
    int64_t world_size;      /* 0 if unknown */
    const char *command;     /* brief, of the first member; or NULL */
    bool ranked, looping;    /* every member has a rank; has a loop */
    size_t verdicts[KP_VERDICTS];
    struct kp_job_spread spreads[KP_MEASURES];
    KP_ARRAY(struct kp_job_finding) findings; /* in rank order */
    KP_ARRAY(struct kp_job_warning) warnings;

    const struct kp_member *straggler;          /* or NULL */
    int straggler_account;                      /* in which it exceeds the median process most */
    const struct kp_job_place *straggler_place; /* likewise; NULL if no place stands out */
    int64_t straggler_excess;                   /* at that place, or else in that account */

    struct kp_stretch together; /* when all members were running */
    bool mixes_runs;            /* ranks repeat, or disagree on how many there are */
    KP_ARRAY(struct kp_job_place) places;
    struct kp_map host_numbers, ranks, place_numbers, finding_numbers, warning_numbers;
    struct kp_pool pool;
};

void kp_add_to_job(struct kp_job *job, const struct kp_analysis *analysis);

/* Returns whether the processes are one job: two or more that have distinct ranks, or that ran at
 * the same time on one host. */
bool kp_finish_job(struct kp_job *job);
void kp_job_deinit(struct kp_job *job);
