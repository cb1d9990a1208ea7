/* What auto mode knows of the program from its calls alone. Positions and periods are counts of
 * operations, in which a graph's launch counts as several.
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
    KP_MOST_STRANGERS = 32, /* fewer are a passing event, such as the results being fetched */
};

/* A thread's recent sites. They evict each other: one survivor is enough to show a period. Zeroed
 * memory knows no site. */
struct kp_recurrences {
    uint64_t last_end; /* of the thread's last call */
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
    /* The threads' time in calls and between them, less long silences. An idle program earns no
     * windows. */
    _Atomic uint64_t busy_ns;
    _Atomic uint64_t alarm, busy_alarm; /* the values of those at which kp_pattern_note speaks up */
    _Atomic enum kp_new_sites new_sites;
    _Atomic uint64_t last_learned; /* a position */
    _Atomic uint32_t strangers;    /* operations from sites that were not learned */
    _Atomic uint32_t longest_period;
    _Atomic uint64_t waiting_ns; /* in calls that were too long to be doing anything else */
} kp_pattern;

/* Returns true at an alarm, with a longer period, or with too many strangers. */
bool kp_pattern_note(struct kp_recurrences *sites, const struct kp_call_record *calls,
                     size_t count);
