/* Work that goes on beside the steps, such as a long kernel on another stream or another thread's
 * wait for it. It is known by outlasting the whole of the next step. */
#include "analyzer/explain/loops/window.h"

static bool outlasts(const int64_t *limits, uint32_t call, int64_t end)
{
    return limits[call] && end > limits[call];
}

/* For each call, when the first step after it had ended by itself; 0 if that is not known. */
static const int64_t *find_limits(const kp_steps *steps, const struct kp_timeline *timeline,
                                  const int64_t *ends, struct kp_pool *pool)
{
    int64_t *limits = KP_NEW(pool, int64_t, timeline->calls.count);
    uint32_t next = 0;
    KP_EACH (step, *steps) {
        int64_t finish = 0;
        for (uint32_t i = step->first; i < step->end; i++)
            finish = KP_MAX(finish, ends[i]);
        bool shows_end = !kp_any_call(timeline, step, kp_is_untimed_work) ||
                         kp_drains(&timeline->calls.items[step->end - 1]);
        for (; next < step->first; next++)
            limits[next] = shows_end ? finish : 0;
    }
    return limits;
}

/* If a later step's work queues up behind it, the loop has to get through it after all. */
static void keep_backlogs(bool *background, const kp_steps *steps,
                          const struct kp_timeline *timeline)
{
    KP_SCRATCH_MAP(latest);
    const struct kp_operation *operations = timeline->operations.items;
    for (uint32_t i = 0; i < timeline->operations.count; i++) {
        uint32_t ahead = kp_map_get(&latest, kp_queue_of(&operations[i])) - 1;
        uint32_t call = kp_submitter(timeline, &operations[i]);
        if (ahead != KP_NONE && call >= steps->items[0].first &&
            call != kp_submitter(timeline, &operations[ahead]) &&
            timeline->calls.items[call].start < operations[ahead].end)
            background[ahead] = false;
        kp_map_put(&latest, kp_queue_of(&operations[i]), i + 1);
    }
}

bool kp_find_background(struct kp_background *background, const kp_steps *steps,
                        const struct kp_timeline *timeline, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    int64_t *ends = KP_NEW(&scratch, int64_t, timeline->calls.count);
    for (size_t i = 0; i < timeline->calls.count; i++)
        ends[i] = timeline->calls.items[i].end;
    KP_EACH (operation, timeline->operations) {
        uint32_t call = kp_submitter(timeline, operation);
        ends[call] = KP_MAX(ends[call], operation->end);
    }
    const int64_t *limits = find_limits(steps, timeline, ends, &scratch);
    bool any = false;
    for (uint32_t i = 0; i < timeline->calls.count && !any; i++)
        any = outlasts(limits, i, ends[i]);
    if (!any)
        return false;
    *background = (struct kp_background){KP_NEW(pool, bool, timeline->calls.count),
                                         KP_NEW(pool, bool, timeline->operations.count)};
    for (uint32_t i = 0; i < timeline->calls.count; i++)
        background->calls[i] = outlasts(limits, i, timeline->calls.items[i].end);
    for (size_t i = 0; i < timeline->operations.count; i++) {
        const struct kp_operation *operation = &timeline->operations.items[i];
        background->operations[i] =
            outlasts(limits, kp_submitter(timeline, operation), operation->end);
    }
    keep_backlogs(background->operations, steps, timeline);
    return true;
}
