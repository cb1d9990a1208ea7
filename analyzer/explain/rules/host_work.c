/* How much of the host's time between calls goes away with a statement. */
#include "analyzer/explain/rules/rule.h"

/* Timing the launch after each framework's scalar accesses, against the same launch in a tight
 * loop, showed it slower by 3% to 24% of what the access itself took. */
enum {
    AFTERMATH_DIVISOR = 8,
    AFTERMATH_CALLS = 24
};

enum {
    SLOWEST_HOST = 4, /* times the default's; longer launch calls are waiting for something */
};

static struct kp_overheads scaled(struct kp_overheads overheads, double scale)
{
    overheads.usual = (int64_t)((double)overheads.usual * scale);
    overheads.longest = KP_MIN((int64_t)((double)overheads.longest * scale), overheads.stall);
    overheads.dispatch = (int64_t)((double)overheads.dispatch * scale);
    return overheads;
}

const struct kp_overheads *kp_find_overheads(const struct kp_inquiry *inquiry, struct kp_pool *pool)
{
    /* A slower host shows in its launch calls. */
    const struct kp_cost_description *defaults = kp_cost_descriptions;
    double scale =
        (double)inquiry->graph->usual_launch /
        (double)(defaults[KP_COST_LAUNCH].fallback + defaults[KP_COST_PROBE_LAUNCH].fallback);
    scale = KP_MIN(KP_MAX(scale, 1), SLOWEST_HOST);
    int64_t launches = inquiry->window->loop_steps ? (int64_t)kp_launches_per_step(inquiry) : 0;
    size_t sites = inquiry->sites->all.count;
    struct kp_overheads *all = KP_NEW(pool, struct kp_overheads, sites + 1);
    for (size_t i = 0; i < sites; i++) {
        const struct kp_framework *framework = kp_framework_of_site(&inquiry->sites->all.items[i]);
        all[i] = scaled(framework->overheads, scale);
        all[i].stall = KP_MIN(all[i].stall + launches * framework->stall_per_launch, KP_HICCUP_NS);
    }
    all[sites] = scaled((struct kp_overheads)KP_THIN_PYTHON_OVERHEADS, scale);
    return all;
}

size_t kp_launches_per_step(const struct kp_inquiry *inquiry)
{
    const struct kp_step *opening = &inquiry->window->steps.items[0];
    size_t launches = 0;
    for (uint32_t index = opening->first; index < opening->end; index++)
        launches += inquiry->timeline->calls.items[index].category == KP_LAUNCH;
    return launches;
}

static int compare_call_with_step(const void *key, const void *item)
{
    return KP_ORDER(*(const uint32_t *)key, ((const struct kp_step *)item)->first);
}

int64_t kp_gap_inside(const struct kp_inquiry *inquiry, uint32_t call)
{
    const struct kp_window *window = inquiry->window;
    const struct kp_step *step = !inquiry->skips
                                     ? NULL
                                     : bsearch(&call, window->steps.items, window->steps.count,
                                               sizeof *step, compare_call_with_step);
    return KP_MAX(inquiry->plan.calls[call].gap - (step ? step->skipped : 0), 0);
}

void kp_remove_overhead_before(struct kp_inquiry *inquiry, uint32_t call)
{
    struct kp_overheads overheads = kp_overheads_at(inquiry, call);
    int64_t gap = kp_gap_inside(inquiry, call);
    inquiry->plan.calls[call].gap -=
        inquiry->usual_gaps[call] <= overheads.longest && gap <= KP_HICCUP_NS
            ? gap
            : KP_MIN(gap, overheads.usual);
}

void kp_remove_aftermath(struct kp_inquiry *inquiry, uint32_t call, int64_t removed)
{
    int64_t left = removed / AFTERMATH_DIVISOR;
    size_t end = KP_MIN((size_t)call + AFTERMATH_CALLS, inquiry->timeline->calls.count);
    for (uint32_t next = call + 1; next < end && left > 0; next++) {
        if (kp_call_at(inquiry, next)->thread != kp_call_at(inquiry, call)->thread ||
            kp_is_scalar_role(inquiry->roles[next]) ||
            inquiry->usual_gaps[next] > kp_overheads_at(inquiry, next).dispatch)
            continue;
        int64_t spare = kp_gap_inside(inquiry, next) - inquiry->graph->untraced.calls[next].gap / 2;
        int64_t taken = KP_MAX(KP_MIN(left, spare), 0);
        inquiry->plan.calls[next].gap -= taken;
        left -= taken;
    }
}

void kp_remove_statement(struct kp_inquiry *inquiry, uint32_t call)
{
    const struct kp_call_delays *delays = &inquiry->plan.calls[call];
    int64_t before = delays->gap + delays->lead + delays->tail;
    kp_remove_call(&inquiry->plan, inquiry->timeline, call);
    kp_remove_overhead_before(inquiry, call);
    kp_remove_aftermath(inquiry, call, before - delays->gap);
}
