/* What the host does between two calls, by the samples.
 *
 * A short gap is rarely hit by a sample. So like gaps share theirs: those that have the same calls
 * on either side and about the same length, all through the loop. The length keeps a rare pause
 * from colouring the usual gaps at its place.
 */
#pragma once

#include "analyzer/explain/host/stacks.h"
#include "analyzer/explain/loops/window.h"

enum kp_state {
    KP_UNSAMPLED,
    KP_RUNNING = KP_THREAD_RUNNING,
    KP_BLOCKED = KP_THREAD_BLOCKED,
    KP_GIL = KP_THREAD_AWAITS_GIL,
    KP_GC = KP_THREAD_COLLECTS,
    KP_STATE_COUNT
};

extern const char *const kp_state_names[KP_STATE_COUNT];

/* One thing that was seen in like gaps. */
struct kp_activity {
    uint32_t stack, site;
    enum kp_state state;
    uint32_t holder, holder_stack; /* for KP_GIL: a site and its stack, or 0 */
    bool ends_call, begins_call;   /* it is in the statement of the call before, or after */
    uint32_t samples;
    double share;
};

struct kp_mixture {
    KP_ARRAY(struct kp_activity) activities; /* their shares add up to 1 */
    size_t samples;
};

struct kp_gaps {
    struct kp_stacks *stacks;
    struct kp_sites *sites;
};

/* Equal for like gaps. `after` is the call before the gap, or KP_NONE. */
static inline uint64_t kp_gap_key(const struct kp_timeline *timeline, uint32_t after, uint32_t call)
{
    const struct kp_call *calls = timeline->calls.items;
    return kp_mix(after == KP_NONE ? 0 : kp_stack_key(&calls[after]), kp_stack_key(&calls[call]));
}

/* NULL if no gap like this one was sampled. */
static inline const struct kp_mixture *kp_mixture_of(const struct kp_gaps *gaps, uint32_t after,
                                                     uint32_t call)
{
    (void)gaps, (void)after, (void)call;
    return NULL;
}
