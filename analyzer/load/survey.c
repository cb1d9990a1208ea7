#include "analyzer/load/survey.h"

static struct kp_watermark lower(struct kp_watermark mark, int64_t time, uint32_t correlation)
{
    return (struct kp_watermark){KP_MIN(mark.time, time),
                                 correlation ? KP_MIN(mark.correlation, correlation)
                                             : mark.correlation};
}

void kp_survey_calls(struct kp_survey *survey, const struct kp_timeline *timeline, size_t first)
{
    kp_add_to_flow(&survey->flow, timeline, first, timeline->calls.count);
    struct kp_watermark mark = kp_nothing_follows;
    uint64_t records = survey->records;
    for (size_t i = first, end = timeline->calls.count; i < end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        mark = lower(mark, call->end, call->correlation);
        if (records++ % KP_MILESTONE_RECORDS == 0)
            KP_PUSH(survey->milestones, call->start);
    }
    survey->records = records;
    KP_PUSH(survey->call_marks, mark);
}

void kp_survey_operations(struct kp_survey *survey, const struct kp_timeline *timeline,
                          size_t first)
{
    struct kp_watermark mark = kp_nothing_follows;
    for (size_t i = first; i < timeline->operations.count; i++) {
        const struct kp_operation *operation = &timeline->operations.items[i];
        mark = lower(mark, operation->start, operation->correlation);
        if (survey->records++ % KP_MILESTONE_RECORDS == 0)
            KP_PUSH(survey->milestones, operation->start);
    }
    KP_PUSH(survey->operation_marks, mark);
}

static void finish_marks(kp_watermarks *marks, struct kp_pool *pool)
{
    for (struct kp_watermark *later = KP_PUSH(*marks, kp_nothing_follows); later > marks->items;
         later--)
        later[-1] = lower(later[-1], later->time, later->correlation);
    kp_pool_adopt(pool, marks->items);
}

void kp_finish_survey(struct kp_survey *survey, uint64_t chunks, struct kp_pool *pool)
{
    survey->chunks = chunks;
    finish_marks(&survey->call_marks, pool);
    finish_marks(&survey->operation_marks, pool);
    kp_sort_samples(&survey->milestones);
    kp_pool_adopt(pool, survey->milestones.items);
    kp_hand_over_flow(&survey->flow, pool);
}
