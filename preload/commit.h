/* The last steps in recording a call, which every path shares. They leave errno alone. */
#pragma once

#include "preload/thread.h"

enum {
    KP_SAMPLE_INTERVAL = 251 /* a prime, so that it keeps step with no loop */
};

/* Whether the trace is to say what recording the thread's next call took. */
KP_INLINE bool kp_is_sampled(const struct kp_thread *thread)
{
    return (KP_PEEK(thread->head) + 1) % KP_SAMPLE_INTERVAL == 0;
}

KP_SLOW void kp_record_sample(uint64_t start);

/* Shows auto mode the thread's calls since the last time. */
void kp_note_calls(struct kp_thread *thread);

/* `out` is the ring's next record, complete. */
KP_INLINE void kp_commit_call(struct kp_thread *thread, const struct kp_call_record *out)
{
    bool sampled = kp_is_sampled(thread);
    uint64_t end = out->start + out->duration;
    kp_thread_commit(thread);
    if (KP_UNLIKELY(KP_PEEK(thread->head) >= thread->note_at))
        kp_note_calls(thread);
    if (KP_UNLIKELY(sampled))
        kp_record_sample(end);
}
