#include "preload/commit.h"

#include "preload/level.h"

enum {
    BATCH = 32,
    FEW_CALLS = 32 * BATCH
};

_Static_assert(KP_RING_SIZE % BATCH == 0, "no batch wraps round the ring");

/* The watch for a change can wait for a batch, which runs in warm caches. A thread that has made
 * few calls does not wait, since it may end before its batch is full. */
KP_HOT void kp_note_calls(struct kp_thread *thread)
{
    uint64_t head = KP_PEEK(thread->head);
    bool automatic = KP_PEEK(kp_mode) == KP_MODE_AUTO;
    if (automatic && KP_PEEK(kp_level) > KP_LEVEL_CALLS &&
        kp_pattern_note(&thread->sites, &thread->ring[thread->noted % KP_RING_SIZE],
                        head - thread->noted))
        kp_level_due = 0;
    bool batches = KP_PEEK(kp_pattern.new_sites) == KP_COUNT_STRANGERS && head > FEW_CALLS;
    thread->noted = head;
    thread->note_at = automatic ? (batches ? head | (BATCH - 1) : head) + 1 : UINT64_MAX;
}
