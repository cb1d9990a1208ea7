/* The last steps in recording a call, which every path shares. They leave errno alone. */
#pragma once

#include "preload/base/local.h"
#include "preload/core/thread.h"

/* Whether the trace is to say what recording the thread's next call took. */
KP_INLINE bool kp_is_metered(const struct kp_thread *thread)
{
    return KP_PEEK(thread->head) + 1 == thread->meter_at;
}

/* What falls due after some calls only. `head` counts the call that is being committed. */
void kp_do_chores(struct kp_thread *thread, uint64_t head);

/* The stack with the thread's label at its inner end. */
uint32_t kp_add_label(struct kp_thread *thread, uint32_t stack);

/* Adds its origin to `out`, the ring's next record, which is then complete, and hands it over. */
KP_INLINE void kp_commit_call(struct kp_thread *thread, struct kp_call_record *out,
                              const struct kp_origin *origin, bool interpreted)
{
    kp_note_origin(&thread->origins, &thread->ids, origin, out, interpreted);
    if (KP_UNLIKELY(kp_local.label))
        out->native_stack = kp_add_label(thread, out->native_stack);
    uint64_t head = KP_PEEK(thread->head) + 1;
    if (KP_UNLIKELY(head >= thread->chores_at))
        kp_do_chores(thread, head);
    atomic_store_explicit(&thread->head, head, memory_order_release);
}
