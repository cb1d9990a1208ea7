/* What auto mode knows of the program from its calls alone. Positions and periods are counts of
 * operations.
 *
 * A site is a call's function, stacks and launch shape. The recorder does not know what a step is.
 * It takes the longest period at which any site has recurred, which is no shorter.
 */
#pragma once

#include "trace/records.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    KP_SITE_SLOTS = 1 << 12,
    KP_MOST_STRANGERS = 32, /* the calls with which a program ends are fewer */
};

/* A thread's recent sites. They evict each other: one survivor is enough to show a period. Zeroed
 * memory knows no site. */
struct kp_recurrences {
    struct kp_recurrence {
        uint32_t key;
        uint32_t seen, returned; /* its last call, and its last after an absence */
        uint32_t period;
    } slots[KP_SITE_SLOTS];
};

enum kp_new_sites {
    KP_LEARN_SITES,
    KP_COUNT_STRANGERS,
    KP_IGNORE_SITES
};

extern struct kp_pattern {
    _Atomic uint64_t operations;
    _Atomic uint64_t alarm; /* the count of operations at which kp_pattern_note speaks up */
    _Atomic enum kp_new_sites new_sites;
    _Atomic uint64_t last_learned, last_learned_at; /* a position, and its time */
    _Atomic uint32_t strangers;                     /* calls from sites that were not learned */
    _Atomic uint32_t longest_period;
    _Atomic uint64_t waiting_ns; /* in calls that were too long to be doing anything else */
} kp_pattern;

/* Returns true at the alarm, with a longer period, or with too many strangers. */
bool kp_pattern_note(struct kp_recurrences *sites, const struct kp_call_record *calls,
                     size_t count);
