/* Tells stalls from a framework's dispatch by the samples, and puts their causes into words. */
#pragma once

#include "analyzer/explain/rules/rule.h"

/* What the samples show of the gap before a call, or NULL. */
static inline const struct kp_mixture *kp_mixture_at(const struct kp_inquiry *inquiry,
                                                     uint32_t call)
{
    return inquiry->mixtures ? inquiry->mixtures[call] : NULL;
}

/* Which of a gap's activities are stalls. Collecting garbage and awaiting the GIL always are. */
struct kp_stall_test {
    bool blocked;      /* elsewhere; in a statement that calls, a short sleep is a hand-over */
    bool elsewhere;    /* running ones outside the statements of the calls on either side */
    bool own_line;     /* those in such a statement, but in no framework */
    bool in_framework; /* those in a framework beneath such a statement */
};

/* For a gap of this length before the call, which must have a mixture. */
struct kp_stall_test kp_test_for_stalls(const struct kp_inquiry *inquiry, uint32_t call,
                                        int64_t gap);
bool kp_is_stall(const struct kp_activity *activity, struct kp_stall_test test);

/* Whether the gap before a call regularly holds more than the framework's own work. */
bool kp_stalls_regularly(const struct kp_inquiry *inquiry, uint32_t call);

/* Time next to a load is the compiler's, that among claimed calls is their rule's, and a thread
 * that only polls stalls nothing. */
bool kp_may_stall(const struct kp_inquiry *inquiry, uint32_t call);

/* Whether a thread is here in the framework, for a scalar that a helper reads for it. */
static inline bool kp_awaits_fetch(const struct kp_inquiry *inquiry,
                                   const struct kp_activity *activity)
{
    return inquiry->fetches[activity->site] && activity->in_framework &&
           (activity->state == KP_RUNNING || activity->state == KP_BLOCKED);
}

/* Makes a finding for each of the larger causes that the samples show. */
void kp_judge_causes(struct kp_inquiry *inquiry, const struct kp_wording *wording);

/* Equal for activities that one fix would remove. */
uint64_t kp_cause_key(const struct kp_activity *activity);

/* Gives a finding the state, `via`, summary and advice of a stall that takes `ns` each time, or in
 * each step if `times` is NULL, and is mostly in `stack`. */
void kp_name_cause(const struct kp_inquiry *inquiry, struct kp_finding *finding,
                   const struct kp_activity *activity, uint32_t stack, int64_t ns,
                   const char *times);
