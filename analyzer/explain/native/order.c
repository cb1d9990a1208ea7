#include "analyzer/explain/native/order.h"

enum {
    /* Short steps are captured in numbers, so that the wait at their end counts for little. */
    WANTED_CALLS = 3000,
    FEWEST_STEPS = 4,
    MOST_STEPS = 100,
    LONGEST_CAPTURE_NS = 2000 * 1000 * 1000,
    PASSED_STEPS = 30, /* or a quarter of all: a library may take so many to settle */
    COMPARED_STEPS = 40,
};

static const uint64_t *print_frames(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    uint64_t *prints = KP_NEW(pool, uint64_t, timeline->frames.count);
    for (size_t i = 1; i < timeline->frames.count; i++) {
        const struct kp_frame *frame = &timeline->frames.items[i];
        bool has_line = frame->language != KP_LANGUAGE_NATIVE && frame->position_count;
        prints[i] = kp_print_onward(prints[frame->caller],
                                    has_line ? timeline->positions.items[frame->first_position].line
                                    : frame->module ? frame->address
                                                    : 0);
    }
    return prints;
}

static uint64_t print_of(const uint64_t *prints, const struct kp_call *call)
{
    return kp_print_onward(prints[kp_stack_of(call)], call->function);
}

uint32_t kp_site_of_print(const struct kp_analysis *analysis, uint64_t print)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = analysis->timeline;
    const uint64_t *prints = print_frames(timeline, &scratch);
    for (size_t i = 0; print && i < timeline->calls.count; i++)
        if (print_of(prints, &timeline->calls.items[i]) == print)
            return analysis->sites.of_call[i];
    return 0;
}

/* Peers would wait for the twin, or it for them. */
static uint32_t find_collective(const struct kp_timeline *timeline, const kp_steps *steps)
{
    for (uint32_t i = steps->items[0].first; i < steps->items[steps->count - 1].end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        if (call->category == KP_LAUNCH &&
            kp_is_communication(&timeline->shapes.items[call->object]))
            return i;
        KP_EACH_OPERATION (at, timeline, call)
            if (kp_is_communication(&timeline->shapes.items[timeline->operations.items[at].shape]))
                return i;
    }
    return KP_NONE;
}

static size_t steps_wanted(const struct kp_timeline *timeline, const struct kp_window *window)
{
    const struct kp_step *step = &window->steps.items[0];
    size_t calls = 0;
    for (uint32_t i = step->first; i < step->end; i++)
        calls += kp_is_beat(&timeline->calls.items[i]);
    size_t most = (size_t)(LONGEST_CAPTURE_NS / KP_MAX(window->median_step, 1));
    size_t wanted = KP_MIN(KP_MAX(WANTED_CALLS / KP_MAX(calls, 1), FEWEST_STEPS), MOST_STEPS);
    return KP_MAX(KP_MIN(wanted, most), 2);
}

/* The first stretch of steady steps that is long enough, or else the longest. The last of a run may
 * take in what follows the loop, and is left out if there are others. */
static kp_steps choose_stretch(const struct kp_window *window, size_t wanted)
{
    const kp_steps *all = &window->all_steps;
    kp_steps best = {0};
    size_t first = KP_MAX(KP_MIN(all->count / 4, PASSED_STEPS), all->count > 1);
    while (first + 2 < all->count && all->items[first].first < window->steps.items[0].first)
        first++;
    for (size_t end; first < all->count && best.count < wanted; first = end) {
        for (end = first + 1; end < all->count && !all->items[end].opens_run;)
            end++;
        size_t count = end - first - (end - first > 2);
        if (count > best.count)
            best = (kp_steps){all->items + first, count};
    }
    return best;
}

kp_steps kp_steps_to_capture(const struct kp_analysis *analysis)
{
    const struct kp_window *window = &analysis->explanation.window;
    size_t wanted = steps_wanted(analysis->timeline, window);
    kp_steps stretch = choose_stretch(window, wanted);
    return (kp_steps){stretch.items, KP_MIN(wanted, stretch.count)};
}

struct candidate {
    uint64_t print;
    uint32_t period, count, agreeing;
};

/* The last call of a step that the most steps make equally often. */
static struct candidate choose_ending(const struct kp_timeline *timeline, const uint64_t *prints,
                                      kp_steps steps)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(numbers);
    KP_ARRAY(struct candidate) candidates = {0};
    const struct kp_call *calls = timeline->calls.items;
    for (uint32_t i = steps.items[0].end; i-- > steps.items[0].first;)
        if (kp_is_beat(&calls[i])) {
            uint64_t print = print_of(prints, &calls[i]);
            struct candidate *candidate =
                KP_AT_IN(&scratch, candidates, kp_map_number(&numbers, print) - 1);
            *candidate = (struct candidate){print, candidate->period + 1};
        }
    struct candidate best = {0};
    KP_EACH (step, steps) {
        for (uint32_t i = step->first; i < step->end; i++) {
            uint32_t number =
                kp_is_beat(&calls[i]) ? kp_map_get(&numbers, print_of(prints, &calls[i])) : 0;
            if (number && candidates.items)
                candidates.items[number - 1].count++;
        }
        KP_EACH (candidate, candidates) {
            candidate->agreeing += candidate->count == candidate->period;
            candidate->count = 0;
        }
    }
    KP_EACH (candidate, candidates)
        if (candidate->agreeing > best.agreeing)
            best = *candidate;
    return best;
}

struct kp_refusal kp_draw_up_order(struct kp_twin_order *order, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = analysis->timeline;
    const struct kp_window *window = &analysis->explanation.window;
    if (!window->loop_steps || !window->all_steps.count || !window->steps.count)
        return (struct kp_refusal){"no step repeats; run the work five times or more"};
    KP_EACH_CALL (index, window) {
        const struct kp_call *call = &timeline->calls.items[index];
        if (kp_submits(call) && timeline->functions.items[call->function].api > KP_API_OPENCL)
            return (struct kp_refusal){"only CUDA's and OpenCL's work can be run again",
                                       analysis->sites.of_call[index]};
    }
    uint32_t collective = find_collective(timeline, &window->all_steps);
    if (collective != KP_NONE)
        return (struct kp_refusal){"the step has a collective, which needs its peers",
                                   analysis->sites.of_call[collective]};

    size_t wanted = steps_wanted(timeline, window);
    kp_steps stretch = choose_stretch(window, wanted);
    if (!stretch.items)
        return (struct kp_refusal){"no step repeats; run the work five times or more"};
    const uint64_t *prints = print_frames(timeline, &scratch);
    size_t compared = KP_MIN(stretch.count, KP_MAX(wanted, COMPARED_STEPS));
    struct candidate ending = choose_ending(timeline, prints, (kp_steps){stretch.items, compared});
    *order = (struct kp_twin_order){ending.print, 0, ending.period,
                                    (uint32_t)KP_MIN(wanted, stretch.count)};
    for (uint32_t i = 0; i < stretch.items[0].first; i++)
        order->passed += kp_is_beat(&timeline->calls.items[i]) &&
                         print_of(prints, &timeline->calls.items[i]) == ending.print;
    if ((size_t)ending.agreeing * 10 < compared * 9 || !order->passed)
        return (struct kp_refusal){"no call comes equally often in each step, so the twin cannot "
                                   "tell where one ends; choose another loop with --loop"};
    return (struct kp_refusal){0};
}
