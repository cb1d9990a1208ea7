/* Chooses, from each call's stacks, the line that the user would want to see. */
#pragma once

#include "analyzer/explain/host/stacks.h"
#include "analyzer/model/sites.h"

/* Fills `of_call` for the calls that the timeline now holds. Sites keep their numbers. */
void kp_find_sites(struct kp_sites *sites, struct kp_stacks *stacks);

/* The site of stacks that are no call's. */
uint32_t kp_site_of_stacks(struct kp_sites *sites, struct kp_stacks *stacks,
                           struct kp_raw_stacks raw);

/* What nvcc puts between `kernel<<<...>>>()` and the driver, and the libraries' entry points.
 * `kernel` is the symbol that is launched, or "". */
bool kp_is_plumbing(struct kp_stacks *stacks, const struct kp_position *position,
                    const char *kernel);

static inline struct kp_raw_stacks kp_raw_stacks_of(const struct kp_timeline *timeline,
                                                    const struct kp_sites *sites, uint32_t index)
{
    const struct kp_call *call = &timeline->calls.items[index];
    return (struct kp_raw_stacks){sites->waiter_of_call ? sites->waiter_of_call[index] : 0,
                                  call->python_stack, call->native_stack};
}
