#include "analyzer/explain/host/paces.h"

#include <math.h>

enum {
    PACE_CALLS = 128,  /* in each pace; it keeps their number small */
    FEWEST_PACES = 32, /* with fewer, the shift would be mostly chance */
};

/* Further from the middle, the paces are more likely to differ in kind from the steps. */
static const double largest_shift = 0.3;

void kp_note_paces(struct kp_paces *paces, const struct kp_timeline *timeline,
                   const struct kp_part *part)
{
    uint64_t skipped = paces->all.count * PACE_CALLS - paces->calls;
    for (uint64_t i = part->first + skipped; i < part->end; i += PACE_CALLS) {
        const struct kp_call *call = &timeline->calls.items[i];
        struct kp_pace *pace =
            KP_PUSH(paces->all, (struct kp_pace){call->start, 0, kp_is_between_windows(call)});
        if (pace > paces->all.items)
            pace[-1].length = pace->start - pace[-1].start;
    }
    paces->calls += part->end - part->first;
}

static bool is_in_loop(const struct kp_pace *pace, const struct kp_window *window)
{
    return pace->start >= window->extent.items[0].start &&
           pace->start < window->extent.items[window->extent.count - 1].end;
}

/* How far from the middle of the paces in these steps the median of all like ones lies. */
static double shift_among(const kp_steps *steps, const struct kp_window *window,
                          const struct kp_call *calls, const struct kp_paces *paces)
{
    kp_samples kept = {0}, alike = {0};
    bool has_kind[2] = {false, false}; /* by `resting` */
    const struct kp_pace *next = paces->all.items, *last = next + paces->all.count - 1;
    KP_EACH (step, *steps)
        for (; next < last && next->start <= calls[step->end - 1].start; next++)
            if (next->start >= calls[step->first].start) {
                KP_PUSH(kept, next->length);
                has_kind[next->resting] = true;
            }
    KP_EACH (pace, paces->all)
        if (has_kind[pace->resting] && is_in_loop(pace, window))
            KP_PUSH(alike, pace->length);
    int64_t median = kp_median_of(&alike), balance = 0;
    KP_EACH (length, kept)
        balance += KP_ORDER(median, *length);
    free(kept.items);
    double shift = kept.count < FEWEST_PACES ? 0 : (double)balance / (double)kept.count / 2;
    return fmax(fmin(shift, largest_shift), -largest_shift);
}

void kp_weigh_steps(struct kp_window *window, const struct kp_timeline *timeline,
                    const struct kp_paces *paces)
{
    if (!timeline->survey || !window->loop_end)
        return;
    size_t in_loop = 0, resting = 0;
    KP_EACH (pace, paces->all) {
        in_loop += is_in_loop(pace, window);
        resting += is_in_loop(pace, window) && pace->resting && window->resting.count;
    }
    double share = (double)resting / (double)KP_MAX(in_loop, 1);
    const struct kp_call *calls = timeline->calls.items;
    window->resting_weight =
        (size_t)(share * (double)(window->steps.count + window->resting.count));
    window->median_shift = share * shift_among(&window->resting, window, calls, paces) +
                           (1 - share) * shift_among(&window->steps, window, calls, paces);
    window->median_step = kp_median_step(window, window->steps.items, 1);
}
