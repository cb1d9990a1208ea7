/* What the host does between two calls, by the samples.
 *
 * A short gap is rarely hit by a sample. So like gaps share theirs: those that have the same calls
 * on either side and about the same length, all through the loop. The length keeps a rare pause
 * from colouring the usual gaps at its place.
 */
#pragma once

#include "analyzer/explain/host/waiters.h"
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

enum {
    KP_TELLING_SAMPLES = 3 /* that a claim may rest on */
};

/* The line to change, with the stack that was seen beneath it. */
struct kp_blame {
    uint32_t site, line, stack;
};

/* One thing that was seen in like gaps. */
struct kp_activity {
    uint32_t stack, site; /* both 0 if only the state was seen */
    enum kp_state state;
    const char *package; /* whose code runs; NULL for the user's */
    /* For running code, the user's line that leads away from the calls on either side. For KP_GIL,
     * likewise in the holder's stack, if that is known. */
    struct kp_blame blame;
    bool ends_call, begins_call; /* it is in the statement of the call before, or after */
    bool in_framework;           /* beneath its statement */
    bool compiles; /* it is in a compiler, or in the framework around one in the same gaps */
    uint32_t samples;
    double share;
    double position; /* of its samples in their gaps, on average, from 0 to 1 */
};

struct kp_mixture {
    KP_ARRAY(struct kp_activity) activities; /* their shares add up to 1 */
    size_t samples, placed;                  /* the latter have a stack */
    const struct kp_activity *compiler;      /* one that is in a compiler, or NULL */
    double length;                           /* of its gaps, on average */
    struct kp_raw_stacks before, after;      /* of the calls around one of them */
};

/* Whether there is a mixture, with enough stacks to overrule a guess. */
static inline bool kp_is_telling(const struct kp_mixture *mixture)
{
    return mixture && mixture->placed >= KP_TELLING_SAMPLES &&
           mixture->placed * 2 > mixture->samples;
}

/* The rest is zeroed at first. */
struct kp_gaps {
    struct kp_stacks *stacks;
    struct kp_sites *sites;
    const struct kp_waiters *waiters;

    KP_ARRAY(struct kp_gap_thread) threads;
    uint32_t latest; /* the submitting thread that called last, plus one */
    KP_ARRAY(struct kp_hit) hits;
    KP_ARRAY(struct kp_activity) seen;
    KP_ARRAY(struct kp_mixture) mixtures;
    struct kp_map seen_numbers, mixture_numbers;
};

/* Notes which gap each sample fell in. The part's calls must have their sites. */
void kp_note_gaps(struct kp_gaps *gaps, const struct kp_part *part);

/* After the last part: pools the samples from the window's loop that are neither of kprobe's work
 * nor of idle time. */
void kp_pool_gaps(struct kp_gaps *gaps, const struct kp_window *window);

void kp_gaps_deinit(struct kp_gaps *gaps);

/* Equal for like gaps. `after` is the call before the gap, or KP_NONE. */
uint64_t kp_gap_key(const struct kp_timeline *timeline, uint32_t after, uint32_t call);

/* NULL if no gap like this one was sampled. */
const struct kp_mixture *kp_mixture_of(const struct kp_gaps *gaps, uint32_t after, uint32_t call);

/* Likewise for a gap that the timeline need not hold, by the stack keys of the calls around it. */
const struct kp_mixture *kp_mixture_between(const struct kp_gaps *gaps, uint64_t before,
                                            uint64_t after, int64_t length);

double kp_share_in_state(const struct kp_mixture *mixture, enum kp_state state);

/* The largest in this state that has a stack, or NULL. */
const struct kp_activity *kp_main_activity(const struct kp_mixture *mixture, enum kp_state state);
