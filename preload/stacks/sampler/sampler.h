/* What the program's threads do between their calls, as seen from a thread of our own.
 *
 * It sends no signal, takes no lock of the program's and stops no thread. schedule.c says when to
 * look, roster.c at which threads, and look.c what one is doing, from copies that memory.c makes.
 */
#pragma once

#include "trace/records.h"

enum {
    KP_MOST_SAMPLED = 12 /* threads at a time */
};

/* `level` says how much is being recorded. It is called on the sampler's thread. */
void kp_sampler_start(enum kp_level (*level)(void));

/* The level has changed. */
void kp_sampler_wake(void);

/* This thread makes GPU calls. Takes no lock. */
void kp_sampler_add_thread(uint32_t id);
