/* Stands in for the calls that a profiler did not record: those made before it started, whose work
 * was still queued, and those to functions that it does not trace. Correlation ids count up, so
 * they tell between which two recorded calls such a one was made. */
#include "analyzer/load/import/builder.h"

#include <string.h>

struct known_call {
    uint32_t correlation, index;
};

static int compare_correlations(const void *left, const void *right)
{
    return KP_ORDER(((const struct known_call *)left)->correlation,
                    ((const struct known_call *)right)->correlation);
}

static size_t first_from(const struct known_call *known, size_t count, uint32_t correlation)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (known[middle].correlation < correlation)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static int64_t first_step_start(const struct kp_timeline *timeline)
{
    const char *marker = kp_property(timeline, "step_range");
    int64_t start = INT64_MAX;
    KP_EACH (range, timeline->ranges)
        if (marker && strcmp(range->name, marker) == 0)
            start = KP_MIN(start, range->start);
    return start;
}

static void add_call(struct kp_timeline *timeline, int64_t time, uint32_t thread,
                     uint32_t correlation)
{
    KP_PUSH(
        timeline->calls,
        (struct kp_call){.start = time, .end = time, .thread = thread, .correlation = correlation});
}

void kp_infer_missing_calls(struct kp_timeline *timeline)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(inferred);
    if (!timeline->calls.count)
        return;
    struct known_call *known = KP_NEW(&scratch, struct known_call, timeline->calls.count);
    size_t count = 0;
    for (uint32_t i = 0; i < timeline->calls.count; i++)
        if (timeline->calls.items[i].correlation)
            known[count++] = (struct known_call){timeline->calls.items[i].correlation, i};
    kp_sort(known, count, sizeof *known, compare_correlations);

    const struct kp_call first = timeline->calls.items[0];
    int64_t step_start = first_step_start(timeline), beginning = KP_MIN(step_start, first.start);
    if (timeline->operations.count)
        beginning = KP_MIN(beginning, timeline->operations.items[0].start);
    /* The host's work at the start of the first step follows some earlier call. */
    if (step_start < first.start)
        add_call(timeline, step_start, first.thread, 0);

    KP_EACH (operation, timeline->operations) {
        uint32_t correlation = operation->correlation;
        size_t next = first_from(known, count, correlation), seen = inferred.count;
        if (!count || !correlation || (next < count && known[next].correlation == correlation) ||
            kp_map_number(&inferred, correlation) <= seen)
            continue;
        if (!next) {
            add_call(timeline, beginning - 1, first.thread, correlation);
            continue;
        }
        const struct kp_call *before = &timeline->calls.items[known[next - 1].index];
        int64_t time = next < count ? timeline->calls.items[known[next].index].start : INT64_MAX;
        time = KP_MIN(time, operation->start);
        if (time >= before->end)
            add_call(timeline, time, before->thread, correlation);
    }
}
