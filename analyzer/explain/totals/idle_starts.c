#include "analyzer/explain/totals/kernels.h"

/* Work that follows untimed work on its stream, with no wait between, may have queued behind it. */
static void rule_out_untimed(const struct kp_timeline *timeline, bool *idle)
{
    KP_SCRATCH(scratch);
    size_t *untimed = KP_NEW(&scratch, size_t, timeline->streams.count), drained = 0;
    for (size_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        if (call->operation != KP_NONE) {
            idle[call->operation] &= untimed[call->stream] <= drained;
            untimed[call->stream] = 0;
        } else if (kp_is_untimed_work(call)) {
            untimed[call->stream] = i + 1;
        }
        if (call->category != KP_LAUNCH && kp_drains(call))
            drained = i + 1;
    }
}

bool *kp_find_idle_starts(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    bool *idle = KP_NEW(pool, bool, timeline->operations.count);
    KP_SCRATCH_MAP(queue_numbers);
    KP_ARRAY(int64_t) last_ends = {0};
    int64_t *last_end = NULL;
    KP_EACH (operation, timeline->operations) {
        if (!last_end || kp_queue_of(operation) != kp_queue_of(operation - 1))
            last_end =
                KP_AT_IN(pool, last_ends, kp_map_number(&queue_numbers, kp_queue_of(operation)));
        idle[operation - timeline->operations.items] =
            operation->call != KP_NONE && *last_end <= timeline->calls.items[operation->call].start;
        *last_end = operation->end;
    }
    if (timeline->operations.count)
        rule_out_untimed(timeline, idle);
    return idle;
}
