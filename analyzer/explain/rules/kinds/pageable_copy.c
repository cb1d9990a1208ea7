/* pageable-copy: bulk copies that the driver stages through a buffer of its own. Replays with the
 * host memory pinned, and the call blocking if it was written to. */
#include "analyzer/explain/rules/rule.h"

static const struct kp_wording wording = {"makes", "pageable copy",
                                          "Allocate the host buffer once with cudaMallocHost, or "
                                          "pin it with cudaHostRegister." KP_PINNED_CAVEAT,
                                          .topic = "pageable-copy"};

int64_t kp_pinned_copy_time(const struct kp_inquiry *inquiry, const struct kp_call *call)
{
    int64_t per_mib =
        inquiry->costs->ns[call->flags & KP_TO_HOST ? KP_COST_DOWNLOAD : KP_COST_UPLOAD];
    return (int64_t)((double)call->bytes / (1 << 20) * (double)per_mib);
}

static void fix(struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_call *call = kp_call_at(inquiry, index);
    const int64_t *ns = inquiry->costs->ns;
    if (call->operation == KP_NONE)
        return;
    int64_t pinned = kp_pinned_copy_time(inquiry, call);
    struct kp_operation_delays *copy = &inquiry->plan.operations[call->operation];
    kp_remove_aftermath(inquiry, index, copy->duration - pinned); /* the host does the staging */
    copy->duration = KP_MIN(copy->duration, pinned);
    copy->latency = inquiry->graph->usual_latency;
    copy->gap = KP_MIN(copy->gap, copy->latency);

    struct kp_call_delays *delays = &inquiry->plan.calls[index];
    *delays =
        (struct kp_call_delays){.gap = delays->gap,
                                .sleeps = delays->sleeps,
                                .lead = ns[KP_COST_LAUNCH],
                                .wake = ns[KP_COST_SYNC],
                                .waits_own = !(call->flags & KP_ASYNC) || call->flags & KP_TO_HOST};
}

static void find(struct kp_inquiry *inquiry)
{
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        unsigned flags = call->flags & (KP_FROM_HOST | KP_TO_HOST | KP_PINNED | KP_MANAGED);
        if (call->category == KP_COPY && kp_took_effect(call) && call->bytes >= KP_BULK_BYTES &&
            (flags == KP_FROM_HOST || flags == KP_TO_HOST))
            kp_suspect(inquiry, index, kp_site_of(inquiry, index), &wording);
    }
    kp_judge_lines(inquiry, fix);
}

const struct kp_rule kp_pageable_copy_rule = {"pageable-copy", KP_SPECIFIC, 0, find};
