/* slow-dispatch: launches whose cost lies in converting their arguments, known by the framework's
 * functions in the samples. Replays with that time gone, and the calls that it makes. */
#include "analyzer/explain/rules/stalls.h"

static const struct kp_wording wording = {"converts arguments for", "launch",
                                          "Convert them once, before the loop.",
                                          .topic = "slow-dispatch"};

/* A conversion that the user's line asks for by name is not the launch's. */
static bool converts(const struct kp_inquiry *inquiry, uint32_t stack, uint32_t call, bool surely)
{
    const struct kp_stacks *stacks = inquiry->gaps->stacks;
    const struct kp_conversion *conversion = &kp_framework_at(inquiry, call)->conversion;
    return kp_stack_shows(stacks, stack, conversion->launcher) &&
           (kp_stack_shows(stacks, stack, conversion->foreign) ||
            (!surely &&
             (kp_stack_shows(stacks, stack, conversion->any) ||
              kp_contains_any(kp_frame_name(&stacks->frames.items[stack]), conversion->itself))));
}

static double converting_share(const struct kp_inquiry *inquiry, uint32_t call, bool surely)
{
    const struct kp_mixture *mixture = kp_mixture_at(inquiry, call);
    double share = 0;
    if (kp_is_telling(mixture))
        KP_EACH (activity, mixture->activities)
            if (activity->site == kp_site_of(inquiry, call) &&
                converts(inquiry, activity->stack, call, surely))
                share += activity->share;
    return share;
}

static bool is_converting(const struct kp_inquiry *inquiry, uint32_t call)
{
    return !kp_submits(kp_call_at(inquiry, call)) &&
           converts(inquiry, kp_stack_of_call(inquiry, call), call, false);
}

static void fix(struct kp_inquiry *inquiry, uint32_t call)
{
    inquiry->plan.calls[call].gap -=
        (int64_t)(converting_share(inquiry, call, false) * (double)kp_gap_inside(inquiry, call));
    if (is_converting(inquiry, call))
        kp_remove_call(&inquiry->plan, inquiry->timeline, call);
}

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    bool *seen = KP_NEW(&scratch, bool, inquiry->sites->all.count), any = false;
    KP_EACH_CALL (index, inquiry->window) {
        uint32_t site = kp_site_of(inquiry, index);
        if (!seen[site] && kp_framework_at(inquiry, index)->conversion.launcher)
            any |= seen[site] = converting_share(inquiry, index, true) > 0;
    }
    if (!any)
        return;
    KP_EACH_CALL (index, inquiry->window)
        if (seen[kp_site_of(inquiry, index)])
            kp_suspect(inquiry, index, kp_site_of(inquiry, index),
                       kp_call_at(inquiry, index)->category == KP_LAUNCH ? &wording : NULL);
    kp_judge_lines(inquiry, fix);
}

const struct kp_rule kp_slow_dispatch_rule = {"slow-dispatch", KP_SPECIFIC | KP_BLOCKS_CAPTURE, 0,
                                              find};
