#include "analyzer/explain/host/interruptions.h"

static uint64_t latest_key(const struct kp_interruptions *interruptions)
{
    return interruptions->latest ? kp_stack_key(interruptions->latest) : interruptions->carried_key;
}

static void note_call(struct kp_interruptions *interruptions, const struct kp_timeline *timeline,
                      const struct kp_call *call, uint32_t site)
{
    int64_t since = interruptions->busy_until && !call->resumes
                        ? KP_MIN(interruptions->busy_until, call->start)
                        : call->start;
    if (call->start - since >= KP_SHORTEST_SILENCE_NS)
        since += kp_switching_time(timeline, (struct kp_stretch){since, call->start});
    interruptions->busy_until = KP_MAX(interruptions->busy_until, call->end);
    interruptions->loading &= !call->resumes;
    bool loads = call->category == KP_LOAD && !call->failed;
    if (interruptions->loading) {
        interruptions->loading = !kp_submits(call) && !kp_blocks(call);
        interruptions->all.items[interruptions->all.count - 1].time.end =
            interruptions->loading ? call->end : call->start;
    } else if (loads || call->start - since >= KP_SHORTEST_SILENCE_NS) {
        KP_PUSH(interruptions->all,
                (struct kp_interruption){{since, loads ? call->end : call->start},
                                         kp_stack_key(call),
                                         latest_key(interruptions),
                                         site,
                                         loads,
                                         call->native_stack});
        interruptions->loading = loads;
    }
    interruptions->latest = call;
}

void kp_note_interruptions(struct kp_interruptions *interruptions,
                           const struct kp_timeline *timeline, const struct kp_sites *sites,
                           const struct kp_part *part)
{
    (void)KP_AT(interruptions->submitting, timeline->threads.count);
    for (uint32_t i = part->first; i < part->end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        bool *submitting = &interruptions->submitting.items[call->thread];
        *submitting |= kp_submits(call);
        if (*submitting || call->resumes || call->category == KP_LOAD)
            note_call(interruptions, timeline, call, sites->of_call[i]);
    }
    interruptions->carried_key = latest_key(interruptions);
    interruptions->latest = NULL;
}

void kp_interruptions_deinit(struct kp_interruptions *interruptions)
{
    free(interruptions->all.items);
    free(interruptions->submitting.items);
}
