/* recompile: code still being compiled or loaded after warm-up. Replays without the load and the
 * compiler's time: that which stacks show, and else the host time around the load. */
#include "analyzer/explain/rules/stalls.h"

#include "analyzer/explain/host/lines.h"

static const char advice[] = "Load the module once, and pass what changes as a kernel argument.";
static const struct kp_wording compiles = {"compiles", "time", advice, .topic = "recompile"},
                               loads = {"compiles or loads", "module", advice, .topic = "recompile",
                                        .mixed = &compiles};

static bool is_compilers(const struct kp_inquiry *inquiry, uint32_t index)
{
    struct kp_raw_stacks raw = kp_raw_stacks_of(inquiry->timeline, inquiry->sites, index);
    raw.native = 0;
    uint32_t stack = raw.python || raw.waiter ? kp_whole_stack(inquiry->gaps->stacks, raw) : 0;
    return inquiry->gaps->stacks->frames.items[stack].compiling;
}

static bool belongs_to_loading(const struct kp_call *call)
{
    return call->category == KP_LOAD || call->category == KP_UNLOAD ||
           call->category == KP_LOOKUP || call->category == KP_QUERY;
}

static double compiling_share(const struct kp_mixture *mixture)
{
    double share = 0;
    KP_EACH (activity, mixture->activities)
        share += activity->compiles ? activity->share : 0;
    return share;
}

static const struct kp_activity *compiler_before(const struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_mixture *mixture = kp_mixture_at(inquiry, index);
    return mixture ? mixture->compiler : NULL;
}

static void fix(struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_call *call = kp_call_at(inquiry, index);
    struct kp_call_delays *delays = &inquiry->plan.calls[index];
    int64_t gap = kp_gap_inside(inquiry, index);
    bool goes = inquiry->claims[index] & KP_CLAIMS_CALL || belongs_to_loading(call);
    if (compiler_before(inquiry, index))
        delays->gap -= (int64_t)(compiling_share(kp_mixture_at(inquiry, index)) * (double)gap);
    else
        delays->gap -= goes ? gap : KP_MAX(gap - kp_overheads_at(inquiry, index).usual, 0);
    if (goes)
        kp_remove_call(&inquiry->plan, inquiry->timeline, index);
    else
        delays->lead = KP_MAX(delays->lead - inquiry->graph->calls[index].compiling, 0);
}

/* A compiler may try kernels out, on any thread. Returns whether the call or its gap is one's. */
static bool suspect_compiler(struct kp_inquiry *inquiry, uint32_t index, bool *compiling)
{
    const struct kp_activity *sampled = compiler_before(inquiry, index);
    bool own = is_compilers(inquiry, index);
    if (sampled || own) {
        uint32_t site = own ? kp_site_of(inquiry, index) : sampled->site;
        kp_suspect(inquiry, index, site, *compiling ? NULL : &compiles);
        inquiry->claims[index] |= own ? KP_CLAIMS_CALL : 0;
        *compiling = true;
    }
    *compiling &= own || kp_call_at(inquiry, index)->category != KP_LAUNCH;
    return sampled || own;
}

static void find(struct kp_inquiry *inquiry)
{
    if (!inquiry->window->loop_steps)
        return;
    uint32_t loading = KP_NONE;  /* the line that has loaded code and not yet launched it */
    uint32_t compiled = KP_NONE; /* the last step in which a compiler was seen */
    bool compiling = false;
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        uint32_t site = kp_site_of(inquiry, index);
        if (suspect_compiler(inquiry, index, &compiling)) {
            compiled = step->end;
        } else if (call->category == KP_LOAD && !call->failed && loading != site) {
            kp_suspect(inquiry, index, loading = site, compiled == step->end ? NULL : &loads);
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
    kp_judge_rare_events(inquiry, true, &loads);
}

const struct kp_rule kp_recompile_rule = {"recompile", KP_SPECIFIC | KP_BLOCKS_CAPTURE, 0, find};
