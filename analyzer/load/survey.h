/* What a first reading learns of a trace that is too long to hold: enough to cut it into parts on
 * the second, and to choose the excerpts that are kept. */
#pragma once

#include "analyzer/model/flow.h"
#include "analyzer/util/spread.h"

enum {
    KP_MILESTONE_RECORDS = 256
};

/* The least of each value among the calls, or the operations, from some batch on. */
struct kp_watermark {
    int64_t time; /* a call's end, an operation's start */
    uint32_t correlation;
};

static const struct kp_watermark kp_nothing_follows = {INT64_MAX, UINT32_MAX};

typedef KP_ARRAY(struct kp_watermark) kp_watermarks;

struct kp_survey {
    uint64_t chunks, records;                  /* the latter are calls and operations */
    kp_watermarks call_marks, operation_marks; /* before each batch, and after the last */
    kp_samples milestones;                     /* the starts of evenly spaced records */
    struct kp_flow flow;
};

/* These take note of one batch: the timeline's records from index `first` on. */
void kp_survey_calls(struct kp_survey *survey, const struct kp_timeline *timeline, size_t first);
void kp_survey_operations(struct kp_survey *survey, const struct kp_timeline *timeline,
                          size_t first);

/* Hands what the survey still needs to the pool. */
void kp_finish_survey(struct kp_survey *survey, uint64_t chunks, struct kp_pool *pool);
