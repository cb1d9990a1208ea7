/* Attaches CUPTI to the process for a timed window, and detaches it afterwards.
 *
 * While it is attached, CUPTI slows every launch and may leak memory, even with nothing enabled.
 * But attaching and detaching both wait for the device, whose work may be waiting for this very
 * thread. So they are done only once the device is seen to be idle.
 *
 * Graphs are timed node by node, never whole. Under CUPTI 12.9 to 13.5, each of these kills the
 * program at a graph's next launch:
 *  - timing a graph whole that was made before the attachment;
 *  - detaching after a graph that had been timed was launched with timing off.
 *
 * The functions that change the state are for one thread at a time, which has closed the gate.
 */
#pragma once

#include "preload/core/timer.h"

enum {
    /* How long other threads get to finish or begin a call, at either end of a late attachment. */
    KP_LATE_GRACE_NS = 20 * 1000 * 1000
};

extern _Atomic enum kp_timer_state kp_attachment;

bool kp_is_attached(void);

/* Why CUPTI failed, or was never started. */
extern char kp_attachment_problem[512];

/* From now on it stays attached, and is only turned on and off. */
void kp_attachment_pin(void);

/* Before any context exists, or while the device is idle. */
void kp_attachment_start(void);

/* See struct kp_timer. */
void kp_attachment_time(uint64_t patience);
void kp_attachment_rest(uint64_t patience, bool at_once);
bool kp_attachment_lingers(void);

/* Ends a late attachment, and opens the gate. CUPTI is detached if `may_finalize`, and otherwise,
 * then and ever after, only turned off. */
void kp_attachment_leave(bool may_finalize);

/* Leaves CUPTI as nearly as possible as if kprobe had never used it. */
void kp_attachment_give_up(bool may_wait);
