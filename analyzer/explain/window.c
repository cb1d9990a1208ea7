#include "analyzer/explain/window.h"

#include "analyzer/explain/loop.h"
#include "analyzer/util/spread.h"

#include <string.h>

struct builder {
    struct kp_window *window;
    const struct kp_timeline *timeline;
    const uint8_t *roles;
    int64_t *done;
    struct kp_pool *scratch;
};

static int64_t *find_done_times(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    int64_t *done = KP_NEW(pool, int64_t, timeline->calls.count);
    KP_EACH (operation, timeline->operations) {
        uint32_t call = kp_submitter(timeline, operation);
        done[call] = KP_MAX(done[call], operation->end);
    }
    for (size_t i = 0; i < timeline->calls.count; i++)
        done[i] = KP_MAX(KP_MAX(done[i], timeline->calls.items[i].end), i ? done[i - 1] : 0);
    return done;
}

static struct kp_step step_of(const struct builder *builder, uint32_t first, uint32_t end)
{
    int64_t start = first ? builder->done[first - 1] : builder->timeline->calls.items[0].start;
    return (struct kp_step){first, end, start, builder->done[end - 1], 0, 0};
}

static int64_t median_duration(const struct kp_window *window)
{
    kp_samples durations = {0};
    KP_EACH (step, window->steps)
        KP_PUSH(durations, kp_step_length(step));
    return kp_spread_of(&durations).median;
}

static bool any_call(const struct builder *builder, const struct kp_step *step,
                     bool (*test)(const struct kp_call *))
{
    for (uint32_t i = step->first; i < step->end; i++)
        if (test(&builder->timeline->calls.items[i]))
            return true;
    return false;
}

static bool loads_code(const struct kp_call *call)
{
    return call->category == KP_LOAD;
}

static bool drains(const struct kp_call *call)
{
    return kp_took_effect(call) && (kp_blocks(call) || kp_is_poll(call));
}

/* Warm-up ends with the last early step that pauses or loads code (unless most steps load code),
 * and the slow steps that follow it. */
static void drop_warm_up(const struct builder *builder)
{
    struct kp_window *window = builder->window;
    const struct kp_step *steps = window->steps.items;
    size_t count = window->steps.count, loading = 0, dropped = 0;
    int64_t median = median_duration(window);
    for (size_t i = 0; i < count; i++)
        loading += any_call(builder, &steps[i], loads_code);
    for (size_t i = 0; i < KP_MIN(KP_MAX(count / 10, 2), count); i++)
        if (kp_step_length(&steps[i]) / 10 > median ||
            (loading * 2 <= count && any_call(builder, &steps[i], loads_code)))
            dropped = i + 1;
    while (dropped < count && kp_step_length(&steps[dropped]) > median + median / 4)
        dropped++;
    dropped = KP_MIN(dropped, count / 2);
    window->steps.count -= dropped;
    memmove(window->steps.items, steps + dropped, window->steps.count * sizeof *steps);
}

/* Keeps the steps that have all their device times, if any has. */
static void drop_untimed(const struct builder *builder)
{
    struct kp_window *window = builder->window;
    size_t kept = 0;
    KP_EACH (step, window->steps)
        if (!any_call(builder, step, kp_is_untimed_launch))
            window->steps.items[kept++] = *step;
    window->steps.count = kept ? kept : window->steps.count;
}

/* Without device times, only a wait shows how far behind the device was. */
static void take_in_drain(const struct builder *builder)
{
    struct kp_window *window = builder->window;
    struct kp_step *last = &window->steps.items[window->steps.count - 1];
    bool waits = any_call(builder, last, drains) ||
                 (window->steps.count > 1 && any_call(builder, last - 1, drains));
    if (waits || !any_call(builder, last, kp_is_untimed_launch))
        return;
    const struct kp_timeline *timeline = builder->timeline;
    uint32_t at = last->end;
    while (at < timeline->calls.count && !drains(&timeline->calls.items[at]))
        at++;
    window->unbounded = at == timeline->calls.count;
    window->includes_drain = !window->unbounded;
    if (window->includes_drain) {
        last->end = at + 1;
        last->finish = builder->done[at];
        last->extra = 0;
    }
}

static void add_loop(const struct builder *builder, uint32_t first, uint32_t end)
{
    struct kp_loop loop;
    kp_find_loop(&loop, builder->timeline, builder->roles, builder->done, first, end,
                 builder->scratch);
    for (size_t i = 1; i < loop.cuts.count; i++)
        if (loop.cuts.items[i - 1] < loop.cuts.items[i])
            KP_PUSH(builder->window->steps,
                    step_of(builder, loop.cuts.items[i - 1], loop.cuts.items[i]));
    struct kp_window *window = builder->window;
    if (!window->steps.count)
        return;
    /* The first cut is at the end of the first step. */
    const struct kp_step *second = &window->steps.items[0];
    window->loop_steps = loop.repetitions;
    window->loop_first = second->first - KP_MIN(second->first, second->end - second->first);
    window->loop_end = window->steps.items[window->steps.count - 1].end;
}

/* Ranges that nest in or overlap an earlier one of the same name are passed over. */
static void add_ranges(const struct builder *builder, const char *name)
{
    struct kp_window *window = builder->window;
    int64_t covered = 0;
    KP_EACH (range, builder->timeline->ranges) {
        if (strcmp(range->name, name) != 0 || range->start < covered)
            continue;
        uint32_t first = kp_first_call_from(builder->timeline, range->start);
        uint32_t end = kp_first_call_from(builder->timeline, range->end);
        if (first == end)
            continue;
        covered = range->end;
        struct kp_step step = step_of(builder, first, end);
        step.skipped = KP_MAX(range->start - step.start, 0);
        step.extra = KP_MAX(range->end - step.finish, 0);
        step.start += step.skipped;
        step.finish += step.extra;
        KP_PUSH(window->steps, step);
    }
}

/* A range that comes once marks a phase, in which a loop may yet be found. */
static void look_inside_range(const struct builder *builder)
{
    struct kp_window *window = builder->window;
    struct kp_step phase = window->steps.items[0];
    window->steps.count = 0;
    add_loop(builder, phase.first, phase.end);
    if (!window->loop_steps)
        KP_PUSH(window->steps, phase);
}

bool kp_find_window(struct kp_window *window, const struct kp_timeline *timeline,
                    const uint8_t *roles, const struct kp_window_choice *choice,
                    struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    *window = (struct kp_window){0};
    uint32_t calls = (uint32_t)timeline->calls.count;
    if (!calls)
        return !choice->range;
    struct builder builder = {window, timeline, roles, find_done_times(timeline, &scratch),
                              &scratch};

    if (choice->range) {
        add_ranges(&builder, choice->range);
        if (!window->steps.count)
            return false;
        if (!choice->whole && window->steps.count == 1)
            look_inside_range(&builder);
        else if (!choice->whole)
            window->loop_steps = window->steps.count;
    } else {
        if (!choice->whole)
            add_loop(&builder, 0, calls);
        if (!window->loop_steps)
            KP_PUSH(window->steps, step_of(&builder, 0, calls));
    }
    if (window->loop_steps) {
        KP_EACH (step, window->steps)
            KP_PUSH(window->all_steps, *step);
        kp_pool_adopt(pool, window->all_steps.items);
        drop_warm_up(&builder);
        drop_untimed(&builder);
    }
    take_in_drain(&builder);
    kp_pool_adopt(pool, window->steps.items);

    KP_EACH (step, window->steps)
        window->duration += kp_step_length(step);
    window->median_step = window->includes_drain
                              ? window->duration / (int64_t)KP_MAX(window->steps.count, 1)
                              : median_duration(window);
    window->startup = window->steps.items[0].start - timeline->calls.items[0].start;
    return true;
}
