/* How much of the host's time between calls goes away with a statement. */
#include "analyzer/explain/rules/stalls.h"

/* Timing the launch after each framework's scalar accesses, against the same launch in a tight
 * loop, showed it slower by 3% to 24% of what the access itself took. */
enum {
    AFTERMATH_DIVISOR = 8,
    AFTERMATH_CALLS = 24
};

enum {
    SLOWEST_HOST = 4, /* times the default's; longer launch calls are waiting for something */
    /* Optimisers and autograd go over every parameter without a driver call, so their gaps grow
     * with the model. A step of 69 launches had two, of up to 600 µs. */
    STALL_PER_LAUNCH_NS = 8000,
    ACCESS_CALLS = 8, /* that are looked at for its pace */
};

/* On the machine whose costs are the defaults. */
static const struct kp_overheads native = {300, 2000, 5000, 20000},
                                 bare_python = {10000, 30000, 60000, 150000},
                                 any_framework = {10000, 50000, 250000, 500000};

static struct kp_overheads scaled(struct kp_overheads overheads, double scale)
{
    overheads.usual = (int64_t)((double)overheads.usual * scale);
    overheads.longest = KP_MIN((int64_t)((double)overheads.longest * scale), overheads.stall);
    overheads.dispatch = (int64_t)((double)overheads.dispatch * scale);
    return overheads;
}

void kp_find_overheads(struct kp_inquiry *inquiry)
{
    /* A slower host shows in its launch calls. */
    const struct kp_cost_description *defaults = kp_cost_descriptions;
    double scale =
        (double)inquiry->graph->usual_launch /
        (double)(defaults[KP_COST_LAUNCH].fallback + defaults[KP_COST_PROBE_LAUNCH].fallback);
    scale = KP_MIN(KP_MAX(scale, 1), SLOWEST_HOST);
    int64_t launches = inquiry->window->loop_steps ? (int64_t)kp_launches_per_step(inquiry) : 0;
    inquiry->native = scaled(native, scale);
    inquiry->bare_python = scaled(bare_python, scale);
    inquiry->any_framework = scaled(any_framework, scale);
    inquiry->any_framework.stall =
        KP_MIN(any_framework.stall + launches * STALL_PER_LAUNCH_NS, KP_HICCUP_NS);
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

/* An access may begin or end with a wait, so a gap beside one may lie between two accesses. */
static bool continues_access(const struct kp_inquiry *inquiry, uint32_t call)
{
    uint32_t before = inquiry->graph->calls[call].previous;
    return before != KP_NONE && kp_is_scalar_role(inquiry->roles[before]) &&
           kp_is_scalar_role(inquiry->roles[call]) &&
           KP_MAX(inquiry->roles[before], inquiry->roles[call]) >= KP_ROLE_READ_PART &&
           kp_site_of(inquiry, before) == kp_site_of(inquiry, call) &&
           !kp_blocks(kp_call_at(inquiry, before)) && !kp_is_sync(kp_call_at(inquiry, call));
}

/* A framework that takes long between the calls of an access may take as long to reach them. */
static int64_t pace_of_access(const struct kp_inquiry *inquiry, uint32_t call)
{
    int64_t pace = continues_access(inquiry, call) ? inquiry->usual_gaps[call] : 0;
    size_t end = KP_MIN((size_t)call + ACCESS_CALLS, inquiry->timeline->calls.count);
    for (uint32_t next = call + 1; next < end && continues_access(inquiry, next); next++)
        pace = KP_MAX(pace, inquiry->usual_gaps[next]);
    return pace;
}

int64_t kp_own_part_of_gap(const struct kp_inquiry *inquiry, uint32_t call)
{
    const struct kp_mixture *mixture = kp_mixture_at(inquiry, call);
    int64_t gap = kp_gap_inside(inquiry, call);
    if (!kp_is_telling(mixture))
        return KP_MIN(gap, kp_overheads_at(inquiry, call).usual);
    struct kp_stall_test test = kp_test_for_stalls(inquiry, call, gap);
    double share = 0;
    KP_EACH (activity, mixture->activities)
        share += activity->begins_call && !kp_is_stall(activity, test) ? activity->share : 0;
    return KP_MIN((int64_t)(share * (double)gap), gap);
}

void kp_remove_overhead_before(struct kp_inquiry *inquiry, uint32_t call)
{
    int64_t gap = kp_gap_inside(inquiry, call), usual = inquiry->usual_gaps[call];
    bool is_short = usual <= kp_overheads_at(inquiry, call).longest;
    bool is_own = !kp_is_telling(kp_mixture_at(inquiry, call))
                      ? is_short || usual <= pace_of_access(inquiry, call)
                      : is_short && !kp_stalls_regularly(inquiry, call);
    inquiry->plan.calls[call].gap -=
        is_own && gap <= KP_HICCUP_NS ? gap : kp_own_part_of_gap(inquiry, call);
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

uint32_t kp_line_of_sleep(const struct kp_inquiry *inquiry, uint32_t call)
{
    const struct kp_mixture *mixture = kp_mixture_at(inquiry, call);
    const struct kp_activity *sleep = mixture ? kp_main_activity(mixture, KP_BLOCKED) : NULL;
    return sleep ? sleep->site : kp_site_of(inquiry, inquiry->graph->calls[call].after);
}

void kp_remove_sleep(struct kp_inquiry *inquiry, uint32_t call)
{
    inquiry->plan.calls[call].sleeps = false;
    /* The plan's gap is what follows the device's finish: the time it takes to wake. */
    int64_t waking = kp_gap_inside(inquiry, call);
    inquiry->plan.calls[call].gap -= KP_MIN(waking, kp_overheads_at(inquiry, call).stall);
}

void kp_find_fetches(struct kp_inquiry *inquiry)
{
    const uint32_t *waiters = inquiry->sites->waiter_of_call;
    inquiry->fetches = KP_NEW(inquiry->scratch, bool, inquiry->sites->all.count);
    KP_EACH_CALL (index, inquiry->window)
        if (waiters && waiters[index] && inquiry->roles[index] == KP_ROLE_READ)
            inquiry->fetches[kp_site_of(inquiry, index)] = true;
    KP_EACH_CALL (index, inquiry->window) {
        uint8_t category = kp_call_at(inquiry, index)->category;
        if (category == KP_LAUNCH || category == KP_GRAPH_LAUNCH)
            inquiry->fetches[kp_site_of(inquiry, index)] = false;
    }
}

void kp_remove_fetching(struct kp_inquiry *inquiry, uint32_t site)
{
    if (!inquiry->sites->waiter_of_call || (site != KP_NONE && !inquiry->fetches[site]))
        return;
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_mixture *mixture = kp_mixture_at(inquiry, index);
        if (inquiry->plan.calls[index].sleeps) {
            uint32_t line = kp_line_of_sleep(inquiry, index);
            if (inquiry->fetches[line] && (site == KP_NONE || line == site))
                kp_remove_sleep(inquiry, index);
            continue;
        }
        if (!mixture)
            continue;
        double share = 0;
        KP_EACH (activity, mixture->activities)
            if (kp_awaits_fetch(inquiry, activity) && (site == KP_NONE || activity->site == site))
                share += activity->share;
        inquiry->plan.calls[index].gap -= (int64_t)(share * (double)kp_gap_inside(inquiry, index));
    }
}
