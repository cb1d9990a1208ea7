/* When auto mode times the device: the first operations, then windows with rests between them.
 *
 * Lengths are counted in operations, so a window holds whole steps however long those take. The
 * recorder does not know what a step is. It takes the longest period at which any call site has
 * recurred, which is no shorter.
 */
#pragma once

#include "trace/records.h"

#include <stdbool.h>

enum {
    KP_SITE_SLOTS = 1 << 12
};

/* A thread's recent call sites. They evict each other: one survivor is enough to show a period.
 * Positions are counts of operations. Zeroed memory knows no site. */
struct kp_sites {
    struct kp_site {
        uint32_t key;
        uint32_t seen, returned; /* its last call, and its last after an absence */
        uint32_t period;
    } slots[KP_SITE_SLOTS];
};

/* Returns whether kp_windows_timing may now have another answer. */
bool kp_windows_note(struct kp_sites *sites, const struct kp_call_record *call, bool submits);

/* Whether to time the device from now on. Lowers `until` to when that may change with no further
 * operation. One thread at a time. */
bool kp_windows_timing(uint64_t now, uint64_t *until);
