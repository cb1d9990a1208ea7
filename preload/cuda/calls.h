/* The table of driver calls (calls.def), as data.
 *
 * Every argument of these calls travels in an integer register or an 8-byte stack slot, so one
 * prototype serves them all: a callee ignores the words past its own, and the upper half of a
 * 32-bit argument is garbage that readers mask off. The exception is an IPC handle, for which a
 * list of arguments holds its address.
 */
#pragma once

#include "preload/core/backend.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    KP_MAX_ARGUMENTS = 11,
    KP_MAX_CALLS = 384,
    KP_DRIVER_NOT_FOUND = 500, /* what the driver returns for a function that it lacks */
};

/* A row's traits: enum kp_flag in the lower half, and these. */
enum kp_trait {
    KP_PER_THREAD = 1 << 16,   /* stream 0 is the calling thread's default stream */
    KP_ANYWHERE = 1 << 17,     /* the direction follows from the pointers */
    KP_ENDS_STREAMS = 1 << 18, /* stream handles may mean something else afterwards */
    KP_MAKES_GRAPH = 1 << 19,
    KP_PAUSES = 1 << 20,
    KP_RESUMES = 1 << 21,
};

extern const struct kp_driver_call kp_calls[];
extern const unsigned kp_call_count;
extern struct kp_backend kp_cuda_backend;

/* The row with this exact name, or -1. Calls nothing in libc. */
int kp_find_call(const char *name);

/* Whether a stream may hold work of this call's when it has returned. */
static inline bool kp_enqueues(const struct kp_driver_call *row)
{
    return kp_is_submission(row->category) || row->category == KP_HOST_FUNCTION ||
           row->category == KP_EVENT_RECORD || row->category == KP_STREAM_WAIT ||
           row->traits & KP_ASYNC;
}

/* Whether the call only waits for the device, or asks after it. */
static inline bool kp_is_wait(enum kp_category category)
{
    return category == KP_SYNC_DEVICE || category == KP_SYNC_STREAM || category == KP_SYNC_EVENT ||
           category == KP_POLL_STREAM || category == KP_POLL_EVENT;
}

/* Whether the call must not overlap a switch of CUPTI: see gate.h. */
static inline bool kp_passes_gate(const struct kp_driver_call *row)
{
    return !kp_is_wait(row->category) && row->category != KP_QUERY && row->category != KP_LOOKUP;
}

static inline bool kp_is_narrow_argument(char role)
{
    return role == ',' || role == 'g' || role == 'w' || role == 'd' || role == 'f';
}

static inline int kp_forward(kp_entry *entry, const uint64_t *a)
{
    typedef int widest(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                       uint64_t, uint64_t, uint64_t, uint64_t);
    return ((widest *)entry)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}
