/* How often things happen in a step. No time enters into it, so a rerun gives the same counts.
 *
 * It counts in a loop's steps but for the first tenth, or with no loop in the whole window. */
#pragma once

#include "analyzer/explain/loops/window.h"

enum {
    KP_COUNTERS = 10
};

struct kp_counter {
    const char *name;
    uint32_t categories, roles; /* sets, of which a call must be in one */
    uint8_t operation_kind;     /* if not 0, it counts timed operations instead */
};

extern const struct kp_counter kp_counters[KP_COUNTERS];

struct kp_step_count {
    size_t steps; /* that could be counted; 0 if the device times are missing */
    uint64_t median, most;
    uint32_t site; /* the one with the largest part */
    double site_share;
};

/* For steps that the timeline holds. */
void kp_count_in_window(struct kp_step_count counts[KP_COUNTERS], const struct kp_window *window,
                        const struct kp_timeline *timeline, const struct kp_sites *sites,
                        const uint8_t *roles);

/* The rest counts as a trace's parts go by. With no cutter, all of it is one step. */
struct kp_step_tally *kp_new_step_tally(const struct kp_timeline *timeline,
                                        const struct kp_sites *sites,
                                        const struct kp_cutter *cutter);
void kp_begin_part(struct kp_step_tally *tally, const struct kp_part *part, const uint8_t *roles);
void kp_tally_call(struct kp_step_tally *tally, unsigned cut, uint32_t index);

/* Frees the tally. */
void kp_finish_step_tally(struct kp_step_tally *tally, unsigned cut,
                          struct kp_step_count counts[KP_COUNTERS]);
