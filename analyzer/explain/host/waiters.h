/* Finds the line that a helper thread works for.
 *
 * A framework may make its calls on a thread of its own, as for a backward pass, while the thread
 * that asked for them waits. A thread that Python started is a leader. A call on another thread,
 * with no line of the user's, belongs to the leader that called last: to the stack that its samples
 * show at such times, or else to what the leader's calls on either side have in common.
 */
#pragma once

#include "analyzer/explain/host/stacks.h"
#include "analyzer/load/parts.h"
#include "analyzer/model/sites.h"

/* Zeroed, it is empty. */
struct kp_waiters {
    KP_ARRAY(struct kp_lead) threads;
    KP_ARRAY(uint8_t) kinds; /* by the timeline's frame */
    KP_ARRAY(struct kp_wait) waits;
    KP_ARRAY(struct kp_vote) votes;
    struct kp_map wait_numbers, vote_numbers;
    struct kp_map followers; /* for a leader's stack, that of its next call, plus one */
    uint32_t latest;         /* the leader that called last, plus one */
};

/* Fills `waiter_of_call` and `of_call`, for the calls that the timeline holds. What it learns in
 * one part of a trace serves in the next. A NULL part stands for the excerpts. */
void kp_place_calls(struct kp_waiters *waiters, struct kp_sites *sites, struct kp_stacks *stacks,
                    const struct kp_part *part);

/* The thread that this one last worked for, or KP_NONE. */
uint32_t kp_leader_of(const struct kp_waiters *waiters, uint32_t thread);

void kp_waiters_deinit(struct kp_waiters *waiters);
