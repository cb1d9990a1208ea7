/* Which of a trace's ranges are its steps, where nothing says so. */
#include "analyzer/explain/loops/period/period.h"

#include <ctype.h>

enum {
    COVERED_PERCENT = 90 /* of the work from the first of them to the last must lie inside them */
};

/* Ranges whose names differ only in their numbers, less those that nest in another of them. */
struct family {
    const char *name;
    uint64_t count, work;
    uint32_t first, end; /* calls */
};

uint64_t kp_range_family(const char *name)
{
    uint64_t key = 0;
    for (; *name; name++)
        key = isdigit((unsigned char)*name) ? key : kp_mix(key, (unsigned char)*name);
    return key;
}

/* The fewest, unless each is as long as an epoch. */
static bool is_better(const struct family *family, const struct family *other)
{
    return other->work / other->count > KP_MOST_CALLS_OF_STEP
               ? family->count > other->count
               : family->count < other->count &&
                     family->work / family->count <= KP_MOST_CALLS_OF_STEP;
}

const char *kp_find_step_ranges(const struct kp_timeline *timeline)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(numbers);
    uint32_t *before = KP_NEW(&scratch, uint32_t, timeline->calls.count + 1); /* submissions */
    for (size_t i = 0; i < timeline->calls.count; i++)
        before[i + 1] = before[i] + kp_submits(&timeline->calls.items[i]);
    KP_ARRAY(struct family) families = {0};
    KP_EACH (range, timeline->ranges) {
        uint32_t first = kp_first_call_from(timeline, range->start);
        uint32_t end = kp_first_call_from(timeline, range->end);
        if (before[first] == before[end])
            continue;
        struct family *family =
            KP_AT_IN(&scratch, families, kp_map_number(&numbers, kp_range_family(range->name)) - 1);
        if (first >= family->end)
            *family = (struct family){range->name, family->count + 1,
                                      family->work + before[end] - before[first],
                                      family->count ? family->first : first, end};
    }
    const struct family *best = NULL;
    KP_EACH (family, families)
        if (family->count >= KP_FEWEST_STEPS && family->work * 2 > before[timeline->calls.count] &&
            family->work * 100 >=
                (uint64_t)(before[family->end] - before[family->first]) * COVERED_PERCENT &&
            (!best || is_better(family, best)))
            best = family;
    return best ? best->name : NULL;
}
