/* recompile: code still being compiled or loaded after warm-up. Replays with the load gone, and the
 * host time around it, which is the compiler's. */
#include "analyzer/explain/rules/rule.h"

static const struct kp_wording wording = {
    "compiles or loads", "module",
    "Load the module once, and pass what changes as a kernel argument.", .topic = "recompile"};

static void fix(struct kp_inquiry *inquiry, uint32_t index)
{
    struct kp_call_delays *delays = &inquiry->plan.calls[index];
    int64_t compiling = inquiry->graph->calls[index].compiling;
    if (kp_submits(kp_call_at(inquiry, index))) {
        int64_t usual = kp_overheads_at(inquiry, index).usual;
        delays->gap -= KP_MAX(kp_gap_inside(inquiry, index) - usual, 0);
        delays->lead = KP_MAX(delays->lead - compiling, 0);
        return;
    }
    delays->gap -= kp_gap_inside(inquiry, index);
    kp_remove_call(&inquiry->plan, inquiry->timeline, index);
}

static bool belongs_to_loading(const struct kp_call *call)
{
    return call->category == KP_LOAD || call->category == KP_UNLOAD ||
           call->category == KP_LOOKUP || call->category == KP_QUERY;
}

static void find(struct kp_inquiry *inquiry)
{
    if (!inquiry->window->loop_steps)
        return;
    uint32_t loading = KP_NONE; /* the line that has loaded code and not yet launched it */
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        uint32_t site = kp_site_of(inquiry, index);
        if (call->category == KP_LOAD && !call->failed && loading != site) {
            kp_suspect(inquiry, index, loading = site, &wording);
            for (uint32_t at = index; at-- > step->first && kp_site_of(inquiry, at) == site &&
                                      belongs_to_loading(kp_call_at(inquiry, at));)
                kp_suspect(inquiry, at, site, NULL);
        } else if (loading != KP_NONE &&
                   (belongs_to_loading(call) || call->category == KP_LAUNCH)) {
            kp_suspect(inquiry, index, loading, NULL);
            loading = call->category == KP_LAUNCH ? KP_NONE : loading;
        } else if (call->category == KP_UNLOAD && inquiry->suspects.count) {
            kp_suspect(inquiry, index, inquiry->suspects.items[inquiry->suspects.count - 1].site,
                       NULL);
        }
    }
    kp_judge_lines(inquiry, fix);
    kp_judge_rare_events(inquiry, true, &wording);
}

const struct kp_rule kp_recompile_rule = {"recompile", KP_SPECIFIC | KP_BLOCKS_CAPTURE, 0, find};
