#include "analyzer/explain/loops/window.h"

#include "analyzer/explain/loops/period/period.h"
#include "analyzer/util/spread.h"

#include <string.h>

enum {
    MOST_STRETCHES_WITH_PAUSES = 1000 /* more are so short that hardly one holds a pause */
};

struct builder {
    struct kp_window *window;
    const struct kp_timeline *timeline;
    const struct kp_step_source *source;
    int64_t *done;
    struct kp_pool *scratch, *pool;
};

/* For each call, by when it, the calls before it and their operations had ended. */
static void find_done_times(const struct builder *builder)
{
    const struct kp_timeline *timeline = builder->timeline;
    const struct kp_background *background = &builder->window->background;
    int64_t *done = builder->done;
    for (uint32_t i = 0; i < timeline->calls.count; i++)
        done[i] = kp_in_background(background->calls, i) ? 0 : timeline->calls.items[i].end;
    for (uint32_t i = 0; i < timeline->operations.count; i++) {
        uint32_t call = kp_submitter(timeline, &timeline->operations.items[i]);
        if (!kp_in_background(background->operations, i))
            done[call] = KP_MAX(done[call], timeline->operations.items[i].end);
    }
    for (size_t i = 1; i < timeline->calls.count; i++)
        done[i] = KP_MAX(done[i], done[i - 1]);
}

/* Returns whether the times of the window's steps must be worked out again. */
static bool leave_out_background(const struct builder *builder)
{
    struct kp_window *window = builder->window;
    bool found =
        !window->background.calls &&
        kp_find_background(&window->background, &window->steps, builder->timeline, builder->pool);
    if (found)
        find_done_times(builder);
    return found;
}

static bool starts_afresh(const struct builder *builder, uint32_t call)
{
    return !call || builder->timeline->calls.items[call].resumes;
}

static struct kp_step step_of(const struct builder *builder, uint32_t first, uint32_t end)
{
    int64_t start =
        KP_MAX(first ? builder->done[first - 1] : 0,
               starts_afresh(builder, first) ? builder->timeline->calls.items[first].start : 0);
    return (struct kp_step){
        .first = first, .end = end, .start = start, .finish = builder->done[end - 1]};
}

int64_t kp_median_length(const kp_steps *steps)
{
    kp_samples lengths = {0};
    KP_EACH (step, *steps)
        KP_PUSH(lengths, kp_step_length(step));
    return kp_median_of(&lengths);
}

static bool resumes(const struct kp_call *call)
{
    return call->resumes;
}

/* Without device times, only a wait shows how far behind the device was. */
static void take_in_drain(const struct builder *builder)
{
    struct kp_window *window = builder->window;
    struct kp_step *last = &window->steps.items[window->steps.count - 1];
    bool waits = kp_any_call(builder->timeline, last, kp_drains) ||
                 (window->steps.count > 1 && kp_any_call(builder->timeline, last - 1, kp_drains));
    if (waits || !kp_any_call(builder->timeline, last, kp_is_untimed_launch))
        return;
    const struct kp_timeline *timeline = builder->timeline;
    uint32_t at = last->end;
    while (at < timeline->calls.count && !kp_drains(&timeline->calls.items[at]))
        at++;
    window->unbounded = at == timeline->calls.count;
    window->includes_drain = !window->unbounded;
    if (window->includes_drain) {
        last->end = at + 1;
        last->finish = builder->done[at];
        last->extra = 0;
    }
}

static size_t cut_by_period(const struct builder *builder, uint32_t first, uint32_t end)
{
    struct kp_period period;
    kp_find_period(&period, builder->timeline, builder->source->roles, builder->done, first, end,
                   builder->scratch);
    const uint32_t *cuts = period.cuts.items;
    for (size_t i = 1; i < period.cuts.count; i++)
        if (cuts[i - 1] < cuts[i])
            KP_PUSH(builder->window->steps, (struct kp_step){cuts[i - 1], cuts[i]});
    return period.repetitions;
}

/* `busy` is how much of the gap before a step is work, if the rest is idle. */
static void time_steps(const struct builder *builder, int64_t busy)
{
    struct kp_window *window = builder->window;
    KP_EACH (step, window->steps) {
        const struct kp_call *first = &builder->timeline->calls.items[step->first];
        bool opens_run = step->opens_run;
        *step = step_of(builder, step->first, step->end);
        step->opens_run = step->follows_first = opens_run;
        if (busy == KP_UNKNOWN)
            continue;
        /* Another thread's polls may lie in the gap. */
        int64_t since = opens_run ? step->start : step[-1].finish;
        step->skipped = KP_MAX(first->start - busy - step->start, 0);
        step->start += step->skipped;
        window->idle += step->start - since;
        kp_map_put(&window->idle_before, kp_stack_key(first), 1);
    }
    kp_pool_adopt(builder->pool, window->idle_before.keys);
    kp_pool_adopt(builder->pool, window->idle_before.values);
}

/* One stretch for each run of steps. Only the loop's course has those that were not kept. */
static void find_extent(const struct builder *builder)
{
    struct kp_window *window = builder->window;
    const struct kp_call *calls = builder->timeline->calls.items;
    const struct kp_course *course = builder->source->course;
    if (builder->timeline->survey && course && course->runs.count) {
        KP_EACH (run, course->runs)
            KP_PUSH(window->extent, *run);
        return;
    }
    KP_EACH (step, window->steps) {
        if (step->opens_run || !window->extent.count)
            KP_PUSH(window->extent, (struct kp_stretch){calls[step->first - !!step->first].end});
        window->extent.items[window->extent.count - 1].end = calls[step->end - 1].end;
    }
}

static void add_loop(const struct builder *builder, uint32_t first, uint32_t end)
{
    struct kp_window *window = builder->window;
    const struct kp_timeline *timeline = builder->timeline;
    const struct kp_step_source *source = builder->source;
    if (source->loops && source->loop == KP_NONE)
        return;
    size_t count = source->loops ? kp_cut_steps(&window->steps, timeline, source, first, end)
                                 : cut_by_period(builder, first, end);
    if (!window->steps.count)
        return;
    int64_t busy =
        source->loops ? kp_cut_at_idle_time(&window->steps, timeline, source) : KP_UNKNOWN;
    leave_out_background(builder);
    time_steps(builder, busy);
    find_extent(builder);
    if (timeline->survey)
        count =
            source->course ? source->course->steps : source->loops->all.items[source->loop].steps;
    window->loop_steps = KP_MAX(count, window->steps.count);
    if (timeline->survey)
        window->idle =
            (int64_t)((double)window->idle * (double)count / (double)window->steps.count);
    /* The first step is none of these. */
    const struct kp_step *second = &window->steps.items[0];
    window->loop_first = second->first - KP_MIN(second->first, second->end - second->first);
    window->loop_end = window->steps.items[window->steps.count - 1].end;
}

/* Adds the step, in as many pieces as the calls missing from it make. */
static void add_pieces(const struct builder *builder, struct kp_step whole)
{
    struct kp_step *piece = KP_PUSH(builder->window->steps, whole);
    for (uint32_t i = whole.first + 1; i < whole.end; i++)
        if (builder->timeline->calls.items[i].resumes) {
            piece->end = i;
            piece->finish = KP_MAX(builder->done[i - 1], piece->start);
            piece->extra = 0;
            piece = KP_PUSH(builder->window->steps, step_of(builder, i, whole.end));
        }
}

/* An excerpt with no loop stands for its part of the run, unlike the start, which is always kept.
 * Its first operation may have queued behind work that was not, so it counts from there. */
static void trim_excerpts(const struct builder *builder)
{
    kp_steps *steps = &builder->window->steps;
    const struct kp_call *calls = builder->timeline->calls.items;
    if (steps->count > 1 && !steps->items[0].first)
        memmove(steps->items, steps->items + 1, --steps->count * sizeof *steps->items);
    KP_EACH (step, *steps) {
        uint32_t at = step->first;
        while (at < step->end && calls[at].operation == KP_NONE)
            at++;
        if (at < step->end && calls[step->first].resumes) {
            step->skipped = KP_MAX(
                builder->timeline->operations.items[calls[at].operation].start - step->start, 0);
            step->start += step->skipped;
        }
    }
}

/* Ranges that nest in or overlap an earlier one of the same name are passed over. */
static void add_ranges(const struct builder *builder, const char *name, bool alike)
{
    struct kp_window *window = builder->window;
    int64_t covered = 0;
    uint64_t family = kp_range_family(name);
    KP_EACH (range, builder->timeline->ranges) {
        if ((alike ? kp_range_family(range->name) != family : strcmp(range->name, name) != 0) ||
            range->start < covered)
            continue;
        KP_PUSH(window->extent, (struct kp_stretch){range->start, range->end});
        uint32_t first = kp_first_call_from(builder->timeline, range->start);
        uint32_t end = kp_first_call_from(builder->timeline, range->end);
        if (first == end) {
            window->extent.count -= !builder->timeline->survey; /* or its calls were not kept */
            continue;
        }
        covered = range->end;
        struct kp_step step = step_of(builder, first, end);
        if (!first)
            step.start = range->start;
        step.skipped = KP_MAX(range->start - step.start, 0);
        step.extra = KP_MAX(range->end - step.finish, 0);
        step.start += step.skipped;
        step.finish += step.extra;
        KP_PUSH(window->steps, step);
    }
}

/* A range that comes once marks a phase, in which a loop may yet be found. */
static void look_inside(const struct builder *builder, struct kp_step phase)
{
    struct kp_window *window = builder->window;
    window->steps.count = window->extent.count = 0;
    add_loop(builder, phase.first, phase.end);
    if (!window->loop_steps)
        add_pieces(builder, phase);
    if (!window->loop_steps && builder->timeline->survey)
        trim_excerpts(builder);
}

/* A range may begin at the call with which recording resumes, but holds no break. */
static void take_ranges_as_steps(const struct builder *builder)
{
    struct kp_window *window = builder->window;
    size_t kept = 0;
    KP_EACH (step, window->steps) {
        const struct kp_call *calls = builder->timeline->calls.items;
        bool cut_short = builder->timeline->survey &&
                         (calls[step->first].resumes ||
                          (step->end < builder->timeline->calls.count && calls[step->end].resumes));
        if (!cut_short &&
            !kp_any_call(builder->timeline,
                         &(struct kp_step){.first = step->first + 1, .end = step->end}, resumes))
            window->steps.items[kept++] = *step;
    }
    window->steps.count = kept ? kept : window->steps.count;
    window->loop_steps = window->extent.count;
}

static int64_t paused_during(const struct kp_timeline *timeline, struct kp_stretch time)
{
    int64_t paused = kp_switching_time(timeline, time);
    for (size_t i = 1; i < timeline->switches.count; i++) {
        const struct kp_switch *change = &timeline->switches.items[i];
        if (change[-1].level == KP_LEVEL_PAUSED)
            paused +=
                KP_MAX(KP_MIN(change->start, time.end) - KP_MAX(change[-1].end, time.start), 0);
    }
    return paused;
}

static void measure_extent(struct kp_window *window, const struct kp_timeline *timeline)
{
    window->extent_ns = 0;
    KP_EACH (stretch, window->extent) {
        window->extent_ns += stretch->end - stretch->start;
        if (window->extent.count <= MOST_STRETCHES_WITH_PAUSES)
            window->extent_ns -= paused_during(timeline, *stretch);
    }
    window->extent_ns = KP_MAX(window->extent_ns - window->idle, 0);
}

/* Attaching or detaching CUPTI holds the program up for milliseconds, which are no step's own. */
static void drop_switching_steps(struct kp_window *window, const struct kp_timeline *timeline)
{
    size_t kept = 0;
    bool dropped = false;
    KP_EACH (step, window->steps) {
        int64_t start = KP_MIN(step->start, timeline->calls.items[step->first].start);
        step->opens_run |= dropped;
        dropped = kp_switching_time(timeline, (struct kp_stretch){start, step->finish}) > 0;
        if (!dropped)
            window->steps.items[kept++] = *step;
    }
    window->steps.count = kept ? kept : window->steps.count;
}

static void find_steady_steps(const struct builder *builder, bool marked, struct kp_pool *pool)
{
    struct kp_window *window = builder->window;
    drop_switching_steps(window, builder->timeline);
    KP_EACH (step, window->steps)
        KP_PUSH(window->all_steps, *step);
    kp_pool_adopt(pool, window->all_steps.items);
    kp_drop_warm_up(window, builder->timeline, marked);
    size_t dropped = window->all_steps.count - window->steps.count;
    window->steady_steps = window->loop_steps - dropped;
    if (window->loop_end)
        window->steady_steps =
            builder->timeline->survey
                ? KP_MAX(window->steady_steps, window->extent.count + 1) - window->extent.count
                : window->steps.count;
    if (!dropped)
        return;
    int64_t warm = builder->timeline->calls.items[window->all_steps.items[dropped - 1].end - 1].end;
    KP_EACH (stretch, window->extent)
        stretch->start = KP_MIN(KP_MAX(stretch->start, warm), stretch->end);
}

/* Returns false if the chosen range is not there. */
static bool find_steps(const struct builder *builder, const struct kp_window_choice *choice,
                       struct kp_pool *pool)
{
    struct kp_window *window = builder->window;
    const char *markers = choice->whole ? NULL : kp_property(builder->timeline, "step_range");
    const char *name = choice->range ? choice->range : markers;
    bool found = !name && !choice->whole && !builder->source->loops &&
                 (name = kp_find_step_ranges(builder->timeline));
    if (name)
        add_ranges(builder, name, found);
    if (!choice->whole && window->steps.count > 1 && leave_out_background(builder)) {
        window->steps.count = window->extent.count = 0;
        add_ranges(builder, name, found);
    }
    if (choice->range && !window->steps.count)
        return false;
    bool marked = markers && !choice->range && window->steps.count;
    if (!window->steps.count) {
        struct kp_step all = step_of(builder, 0, (uint32_t)builder->timeline->calls.count);
        const struct kp_call *call = builder->timeline->calls.items;
        while (kp_is_inferred(call) && call + 1 < builder->timeline->calls.items + all.end)
            call++;
        all.skipped = call->start - all.start;
        all.start = call->start;
        (choice->whole ? add_pieces : look_inside)(builder, all);
    } else if (!choice->whole && !marked && window->extent.count == 1) {
        look_inside(builder, window->steps.items[0]);
    } else if (!choice->whole) {
        take_ranges_as_steps(builder);
    }
    if (window->loop_steps)
        find_steady_steps(builder, marked, pool);
    return true;
}

bool kp_find_window(struct kp_window *window, const struct kp_timeline *timeline,
                    const struct kp_step_source *source, const struct kp_window_choice *choice,
                    struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    *window = (struct kp_window){0};
    if (!timeline->calls.count)
        return !choice->range;
    struct builder builder = {
        window, timeline, source, KP_NEW(&scratch, int64_t, timeline->calls.count), &scratch, pool};
    find_done_times(&builder);
    bool found = find_steps(&builder, choice, pool);
    kp_pool_adopt(pool, window->extent.items);
    kp_pool_adopt(pool, window->steps.items);
    if (!found)
        return false;

    window->startup = KP_MAX(window->steps.items[0].start - timeline->calls.items[0].start, 0);
    window->sampled = timeline->survey;
    window->p95 = window->p99 = KP_UNKNOWN;
    if (window->loop_steps)
        kp_keep_timed_steps(window, timeline, pool);
    uint32_t end = 0;
    KP_EACH (step, window->steps) {
        step->opens_run |=
            !end ||
            kp_any_call(timeline, &(struct kp_step){.first = end, .end = step->first + 1}, resumes);
        end = step->end;
    }
    take_in_drain(&builder);
    if (window->includes_drain || window->unbounded)
        window->p95 = window->p99 = KP_UNKNOWN;
    measure_extent(window, timeline);

    KP_EACH (step, window->steps)
        window->duration += kp_step_length(step);
    window->resting_weight = window->resting.count;
    window->median_step = kp_median_step(window, window->steps.items, 1);
    return true;
}
