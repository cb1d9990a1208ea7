/* What a first reading learns of a trace that is too long to hold: enough to cut it into parts on
 * the second, and to choose the excerpts that are kept. */
#pragma once

#include "analyzer/load/timeline.h"
#include "analyzer/util/spread.h"

/* The least of each value among the records that follow some point in the file. */
struct kp_watermark {
    int64_t call_end, operation_start;
    uint32_t call_correlation, operation_correlation;
};

struct kp_sighting {
    uint32_t thread;
    uint64_t ordinal; /* among the thread's calls, from 1 */
};

struct kp_survey {
    uint64_t records;                         /* calls and operations */
    KP_ARRAY(struct kp_watermark) watermarks; /* before each batch of records, and after the last */
    kp_samples milestones;                    /* the starts of evenly spaced records */
    uint64_t period; /* in records: at least that of the outermost loop that excerpts can hold */

    KP_ARRAY(uint64_t) calls_by_thread;
    KP_ARRAY(struct kp_sighting) stacks, shapes;
    struct kp_map recurrences;
};

/* Takes note of one batch: the timeline's calls and operations from these indices on. */
void kp_survey_batch(struct kp_survey *survey, const struct kp_timeline *timeline,
                     size_t first_call, size_t first_operation);

/* Hands what the survey still needs to the pool. */
void kp_finish_survey(struct kp_survey *survey, struct kp_pool *pool);

/* The start of the run, and stretches spread evenly over the rest or over the ranges of this name,
 * each around a timed window if there are any. They are in order, and apart. */
kp_stretches kp_choose_excerpts(const struct kp_timeline *timeline, const char *range,
                                struct kp_pool *pool);
