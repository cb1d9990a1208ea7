/* Finds the real functions. kprobe never loads the driver: it uses the one the program loaded.
 *
 * Nothing here takes a lock, since a caller may hold the loader's. Threads that race store the
 * same values.
 */
#pragma once

#include "preload/base/hot.h"
#include "preload/cuda/calls.h"

#include <stdatomic.h>

/* Fills kp_driver_entries if the program has loaded the driver, and says whether it has. */
bool kp_driver_attach(void);

void *kp_driver_symbol(const char *name);

/* Where our export of this name forwards to: the next definition, or else the driver's. */
void *kp_next_symbol(const char *name);

extern kp_entry *_Atomic kp_driver_entries[KP_MAX_CALLS];
extern kp_entry *_Atomic kp_next_entries[KP_MAX_CALLS];

static inline kp_entry *kp_driver_entry(unsigned id)
{
    return KP_PEEK(kp_driver_entries[id]);
}

KP_SLOW kp_entry *kp_next_entry_slow(unsigned id);

static inline kp_entry *kp_next_entry(unsigned id)
{
    kp_entry *entry = KP_PEEK(kp_next_entries[id]);
    return entry ? entry : kp_next_entry_slow(id);
}
