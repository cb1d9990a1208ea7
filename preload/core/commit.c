#include "preload/core/commit.h"

#include "preload/core/call_clock.h"
#include "preload/core/level.h"
#include "preload/output/journal.h"
#include "preload/output/output.h"

#include <errno.h>

enum {
    BATCH = 128,
    FEW_CALLS = 32 * BATCH
};

_Static_assert(KP_RING_SIZE % BATCH == 0, "no batch wraps round the ring");

/* Shows auto mode the calls since the last time.
 *
 * The watch for a change can wait for a batch, which runs in warm caches. A thread that has made
 * few calls does not wait, since it may end before its batch is full. */
static void note_calls(struct kp_thread *thread, uint64_t head)
{
    bool automatic = KP_PEEK(kp_mode) == KP_MODE_AUTO;
    if (automatic && KP_PEEK(kp_level) > KP_LEVEL_CALLS &&
        kp_pattern_note(&thread->sites, &thread->ring[thread->noted % KP_RING_SIZE],
                        head - thread->noted))
        kp_level_due = 0;
    if (KP_PEEK(kp_level_awaited) == thread->id)
        kp_level_due = 0;
    thread->noted = head;
    bool batches = KP_PEEK(kp_pattern.new_sites) == KP_COUNT_STRANGERS && head > FEW_CALLS;
    thread->note_at = automatic ? (batches ? head | (BATCH - 1) : head) + 1 : UINT64_MAX;
}

static void meter_call(struct kp_thread *thread, uint64_t head)
{
    const struct kp_call_record *call = &thread->ring[(head - 1) % KP_RING_SIZE];
    uint64_t end = call->start + call->duration, now = kp_call_time();
    /* The two may come from the real clock and the tick clock. */
    *kp_thread_metering(thread, head) = now > end ? now - end : 0;
}

/* Waking a thread takes microseconds, and the writer's own timer serves all but fast loops. */
static void wake_writer_if_behind(const struct kp_thread *thread, uint64_t head)
{
    if (KP_UNLIKELY(head % KP_RING_PART < KP_METER_INTERVAL) &&
        head - KP_PEEK(thread->tail) >= KP_RING_SIZE / 4)
        kp_output_wake();
}

KP_HOT void kp_do_chores(struct kp_thread *thread, uint64_t head)
{
    if (head >= thread->note_at)
        note_calls(thread, head);
    if (head == thread->meter_at) {
        meter_call(thread, head);
        wake_writer_if_behind(thread, head);
        thread->meter_at += KP_METER_INTERVAL;
    }
    thread->chores_at = thread->note_at < thread->meter_at ? thread->note_at : thread->meter_at;
}

uint32_t kp_add_label(struct kp_thread *thread, uint32_t stack)
{
    uint64_t key = kp_hash(KP_KEY_LABEL, (uint64_t)kp_local.label << 32 | stack);
    uint32_t id = kp_id_cache_get(&thread->ids, key);
    if (!id) {
        int error = errno;
        id = kp_journal_define(KP_RECORD_FRAME,
                               &(struct kp_frame_record){stack, .function = kp_local.label,
                                                         .language = KP_LANGUAGE_LABEL});
        kp_id_cache_put(&thread->ids, key, id);
        errno = error;
    }
    return id ? id : stack;
}
