/* How much of the host's time between calls goes away with a statement. */
#include "analyzer/explain/rules/rule.h"

/* Timing the launch after each framework's scalar accesses, against the same launch in a tight
 * loop, showed it slower by 3% to 24% of what the access itself took. */
enum {
    AFTERMATH_DIVISOR = 8,
    AFTERMATH_CALLS = 24
};

/* PyTorch's optimisers and autograd go over every parameter without a driver call, so their gaps
 * grow with the model. A step of 69 launches had two, of up to 600 µs. */
enum {
    PYTORCH_BOOKKEEPING_PER_LAUNCH = 8000
};

struct kp_overheads kp_overheads_of(enum kp_framework framework, int64_t usual_launch,
                                    size_t launches_per_step)
{
    /* In nanoseconds, as seen on the machine whose costs are the defaults. */
    static const struct kp_overheads overheads[KP_FRAMEWORKS] = {
        [KP_CUDA_C] = {300, 2000, 5000, 20000},       [KP_TAICHI] = {15000, 50000, 250000, 250000},
        [KP_CUPY] = {10000, 30000, 60000, 150000},    [KP_NUMBA] = {100000, 400000, 500000, 500000},
        [KP_PYTORCH] = {8000, 30000, 100000, 400000}, [KP_TRITON] = {8000, 30000, 100000, 400000},
        [KP_JAX] = {150000, 400000, 500000, 500000},  [KP_CUDA_JL] = {2000, 10000, 20000, 100000},
        [KP_OPENCL] = {300, 2000, 5000, 20000},       [KP_PYOPENCL] = {10000, 30000, 60000, 150000},
    };
    /* A slower host shows in its launch calls. */
    const struct kp_cost_description *defaults = kp_cost_descriptions;
    double scale = (double)usual_launch / (double)(defaults[KP_COST_LAUNCH].fallback +
                                                   defaults[KP_COST_PROBE_LAUNCH].fallback);
    scale = KP_MIN(KP_MAX(scale, 1), 4);
    struct kp_overheads scaled = overheads[framework];
    scaled.usual = (int64_t)((double)scaled.usual * scale);
    scaled.longest = KP_MIN((int64_t)((double)scaled.longest * scale), scaled.stall);
    scaled.dispatch = (int64_t)((double)scaled.dispatch * scale);
    if (framework == KP_PYTORCH)
        scaled.stall =
            KP_MIN(scaled.stall + (int64_t)launches_per_step * PYTORCH_BOOKKEEPING_PER_LAUNCH,
                   KP_HICCUP_NS);
    return scaled;
}

size_t kp_launches_per_step(const struct kp_evidence *evidence)
{
    const struct kp_step *opening = &evidence->window->steps.items[0];
    size_t launches = 0;
    for (uint32_t index = opening->first; index < opening->end; index++)
        launches += evidence->timeline->calls.items[index].category == KP_LAUNCH;
    return launches;
}

bool kp_stalls_regularly(const struct kp_inquiry *inquiry, uint32_t call)
{
    struct kp_overheads overheads = kp_overheads_at(inquiry, call);
    int64_t gap = inquiry->usual_gaps[call];
    return gap > overheads.stall ||
           (gap > overheads.dispatch && gap * 3 >= inquiry->evidence.window->median_step);
}

static int compare_call_with_step(const void *key, const void *item)
{
    return KP_ORDER(*(const uint32_t *)key, ((const struct kp_step *)item)->first);
}

int64_t kp_gap_inside(const struct kp_inquiry *inquiry, uint32_t call)
{
    const struct kp_window *window = inquiry->evidence.window;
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
    const struct kp_evidence *evidence = &inquiry->evidence;
    int64_t left = removed / AFTERMATH_DIVISOR;
    size_t end = KP_MIN((size_t)call + AFTERMATH_CALLS, evidence->timeline->calls.count);
    for (uint32_t next = call + 1; next < end && left > 0; next++) {
        if (kp_call_at(inquiry, next)->thread != kp_call_at(inquiry, call)->thread ||
            kp_is_scalar_role(evidence->roles[next]) ||
            inquiry->usual_gaps[next] > kp_overheads_at(inquiry, next).dispatch)
            continue;
        int64_t spare =
            kp_gap_inside(inquiry, next) - evidence->graph->untraced.calls[next].gap / 2;
        int64_t taken = KP_MAX(KP_MIN(left, spare), 0);
        inquiry->plan.calls[next].gap -= taken;
        left -= taken;
    }
}

void kp_remove_statement(struct kp_inquiry *inquiry, uint32_t call)
{
    const struct kp_call_delays *delays = &inquiry->plan.calls[call];
    int64_t before = delays->gap + delays->lead + delays->tail;
    kp_remove_call(&inquiry->plan, inquiry->evidence.timeline, call);
    kp_remove_overhead_before(inquiry, call);
    kp_remove_aftermath(inquiry, call, before - delays->gap);
}
