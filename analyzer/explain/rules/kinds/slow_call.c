/* slow-call: a single call that should return at once, and holds much of the window. Replays with
 * the call as long as a launch usually is. */
#include "analyzer/explain/rules/rule.h"

#include "analyzer/util/text.h"

enum {
    SHORTEST_NS = 1000000,   /* a busy machine can hold any call up for less */
    LEAST_SHARE_DIVISOR = 10 /* of the window, so that there are few such calls */
};

static const struct kp_wording wording = {
    "makes", "slow call",
    "The trace does not show why. A kernel's first use loads its code, so record more steps to "
    "see whether it happens again."};

bool kp_is_slow_call(const struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_call_delays *delays = &inquiry->graph->untraced.calls[index];
    int64_t own = delays->lead + delays->tail;
    if (own < SHORTEST_NS || own * LEAST_SHARE_DIVISOR < inquiry->window->duration)
        return false;
    const struct kp_call_node *node = &inquiry->graph->calls[index];
    uint8_t category = kp_call_at(inquiry, index)->category;
    return (category == KP_LAUNCH || category == KP_MEMSET || category == KP_EVENT_RECORD ||
            category == KP_STREAM_WAIT) &&
           !node->blocking && !node->throttled && !node->unattributed && !node->compiling;
}

static void find(struct kp_inquiry *inquiry)
{
    if (inquiry->verdict == KP_STARTUP)
        return;
    KP_SCRATCH(scratch);
    KP_EACH_CALL (index, inquiry->window) {
        if (!kp_is_slow_call(inquiry, index))
            continue;
        const struct kp_call *call = kp_call_at(inquiry, index);
        uint32_t site = kp_site_of(inquiry, index);
        inquiry->suspects.count = 0;
        kp_suspect(inquiry, index, site, &wording);
        kp_reset_plan(inquiry);
        inquiry->plan.calls[index].lead = inquiry->graph->usual_launch;
        inquiry->plan.calls[index].tail = 0;
        struct kp_finding *finding =
            kp_add_finding(inquiry, site, 1, kp_predict(inquiry, 1), &wording);
        if (finding)
            finding->summary = kp_format(
                inquiry->pool, "%s makes one call to %s that takes %s; a launch takes %s.",
                kp_site_label(&scratch, &inquiry->sites->all.items[site]),
                inquiry->timeline->functions.items[call->function].name,
                kp_duration(&scratch, call->end - call->start),
                kp_duration(&scratch, inquiry->graph->usual_launch));
    }
}

const struct kp_rule kp_slow_call_rule = {"slow-call", KP_SPECIFIC, 0, find};
