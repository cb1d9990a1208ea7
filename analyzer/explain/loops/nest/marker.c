/* Where one call into a framework ends and the next begins, by the kernels that come once in each.
 */
#include "analyzer/explain/loops/nest/cycles.h"

enum {
    REGULAR_PERCENT = 70 /* of a marker's distances must be equal */
};

struct beats {
    const struct kp_flow *flow;
    const struct kp_cycle *cycle;
    const uint32_t *indices;
    size_t count;
};

/* The beat, if it launches and comes often enough to mark steps; else NULL. */
static const struct kp_beat *candidate(const struct beats *beats, size_t i)
{
    const struct kp_beat *beat = &beats->flow->beats.items[beats->indices[i]];
    uint8_t category = beats->flow->spots.items[beat->spot].category;
    return (category == KP_LAUNCH || category == KP_GRAPH_LAUNCH) &&
                   beat->calls >= KP_FEWEST_STEPS && beat->calls > beats->cycle->runs
               ? beat
               : NULL;
}

/* The count of the rarest that comes at even distances, or 0. */
static uint64_t count_by_distance(const struct beats *beats)
{
    const struct kp_beat *rarest = NULL;
    for (size_t i = 0; i < beats->count; i++) {
        const struct kp_beat *beat = candidate(beats, i);
        if (beat && beat->regular * 100 >= (beat->calls - 2) * REGULAR_PERCENT &&
            beat->calls * beat->distance * 100 >= beats->cycle->calls * REGULAR_PERCENT &&
            (!rarest || beat->distance > rarest->distance))
            rarest = beat;
    }
    return rarest ? rarest->calls : 0;
}

/* A solver's calls differ in length. But the kernels around its inner loop all have one count, far
 * below the others', which kernels chosen by data would not. Returns that, or 0. */
static uint64_t count_by_agreement(const struct beats *beats)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < beats->count; i++)
        if (candidate(beats, i))
            least = KP_MIN(least, candidate(beats, i)->calls);
    size_t agree = 0, near = 0, far = 0;
    for (size_t i = 0; i < beats->count; i++) {
        const struct kp_beat *beat = candidate(beats, i);
        agree += beat && beat->calls == least;
        near += beat && beat->calls > least && beat->calls * 2 < least * 3;
        far += beat && beat->calls >= least * 2;
    }
    return agree >= 2 && agree > near && far ? least : 0;
}

uint32_t kp_find_marker(const struct kp_flow *flow, const struct kp_cycle *cycle,
                        const uint32_t *indices, size_t count)
{
    const struct beats beats = {flow, cycle, indices, count};
    uint64_t steps = count_by_agreement(&beats);
    steps = steps ? steps : count_by_distance(&beats);
    for (size_t i = 0; steps && i < count; i++)
        if (flow->beats.items[indices[i]].calls == steps)
            return indices[i];
    return KP_NONE;
}
