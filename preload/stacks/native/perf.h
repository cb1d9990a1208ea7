/* Has the kernel copy one thread's registers and stack, once for each time that it is asked.
 *
 * A timer's interrupt makes the copy after a few microseconds of the thread's own CPU time. If the
 * thread is in the kernel just then, the timer comes again, until it is stopped. There is no
 * signal. A child process does not inherit the ring.
 */
#pragma once

#include "preload/stacks/native/unwind.h"

/* Zeroed, it is closed. */
struct kp_perf {
    struct perf_event_mmap_page *ring;
    const struct perf_event_mmap_page *switches; /* on and off a core; the oldest are overwritten */
    int file;
    bool is_owed; /* the kernel has been asked for a snapshot that has not been taken yet */
};

/* Returns 0, or an error number: ENOMEM if no more memory may be locked. */
int kp_perf_init(struct kp_perf *perf, uint32_t thread);
void kp_perf_deinit(struct kp_perf *perf);

bool kp_perf_ask(struct kp_perf *perf);
bool kp_perf_has_answer(const struct kp_perf *perf);
void kp_perf_stop(struct kp_perf *perf);

/* How much of the thread's CPU time has passed with the timer on, in all. */
uint64_t kp_perf_time_on(const struct kp_perf *perf);

/* Returns when the snapshot was made, or 0 if none was. It is good until the next call. */
uint64_t kp_perf_take(struct kp_perf *perf, struct kp_snapshot *snapshot);

/* Whether the thread has left its core in order to sleep, and has not had one since. */
bool kp_perf_left_to_sleep(const struct kp_perf *perf);
