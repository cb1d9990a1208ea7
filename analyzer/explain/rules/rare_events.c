/* Findings from the interruptions of the whole loop, for when the window is a sample of it. The
 * steps around them were not timed or not kept, so they are judged without a replay: each costs its
 * length, less the usual gap at that place or the work that the device usually has queued there. */
#include "analyzer/explain/rules/stalls.h"

#include "analyzer/util/text.h"

#include <math.h>

struct place {
    kp_samples gaps, backlogs;
    int64_t gap, backlog;
};

/* Place 0 stands for those that the window never reaches. */
struct places {
    struct kp_map numbers;
    KP_ARRAY(struct place) all;
};

enum {
    FREQUENT_EVENTS = 10 /* a window with so many has a fair sample of them */
};

/* Events with one cause; where several share an event, each has its share of it. */
struct line {
    uint32_t site;
    const struct kp_activity *activity; /* the largest; NULL with no samples */
    double count, length, lost, largest;
};

struct lines {
    KP_ARRAY(struct line) all;
    struct kp_map numbers;
};

static void measure_places(struct places *places, const struct kp_inquiry *inquiry)
{
    KP_EACH (event, inquiry->interruptions->all)
        kp_map_number(&places->numbers, event->stack_key);
    (void)KP_AT_IN(inquiry->scratch, places->all, places->numbers.count);
    KP_EACH (step, inquiry->window->steps) {
        int64_t queued_until = step->start;
        for (uint32_t index = step->first; index < step->end; index++) {
            const struct kp_call *call = kp_call_at(inquiry, index);
            int64_t gap = inquiry->graph->measured.calls[index].gap;
            int64_t backlog = KP_MAX(queued_until - (call->start - gap), 0);
            uint32_t number = kp_map_get(&places->numbers, kp_stack_key(call));
            if (number) {
                KP_PUSH(places->all.items[number].gaps, gap);
                KP_PUSH(places->all.items[number].backlogs, backlog);
            }
            if (index == step->first)
                KP_PUSH(places->all.items[0].backlogs, backlog);
            KP_EACH_OPERATION (at, inquiry->timeline, call)
                queued_until = KP_MAX(queued_until, inquiry->timeline->operations.items[at].end);
        }
    }
    KP_EACH (place, places->all) {
        place->gap = place->gaps.count ? kp_median_of(&place->gaps) : 0;
        place->backlog =
            place->backlogs.count ? kp_median_of(&place->backlogs) : places->all.items[0].backlog;
    }
}

/* Each of these cursors moves on through things in order of time. */
struct cursors {
    size_t stretch, overhead;
};

static bool is_in_loop(const struct kp_window *window, struct cursors *at, int64_t time)
{
    while (at->stretch < window->extent.count && window->extent.items[at->stretch].end < time)
        at->stretch++;
    return at->stretch < window->extent.count && window->extent.items[at->stretch].start < time;
}

static int64_t probe_inside(const struct kp_timeline *timeline, struct cursors *at,
                            struct kp_stretch time)
{
    int64_t probe = 0;
    for (; at->overhead < timeline->overheads.count &&
           timeline->overheads.items[at->overhead].start < time.end;
         at->overhead++) {
        const struct kp_span *overhead = &timeline->overheads.items[at->overhead];
        if (overhead->kind == KP_OVERHEAD_PROBE && overhead->start >= time.start)
            probe += overhead->end - overhead->start;
    }
    return probe;
}

static struct line *add_to_line(struct lines *lines, const struct kp_activity *activity,
                                uint32_t site, double share, int64_t length, int64_t lost)
{
    uint64_t key = activity ? kp_cause_key(activity) : (uint64_t)site * KP_STATE_COUNT;
    struct line *line = KP_AT(lines->all, kp_map_number(&lines->numbers, key) - 1);
    if (share * (double)length >= line->largest) {
        line->site = site;
        line->activity = activity;
        line->largest = share * (double)length;
    }
    line->count += share;
    line->length += share * (double)length;
    line->lost += share * (double)lost;
    return line;
}

static void add_event(struct lines *lines, const struct kp_inquiry *inquiry,
                      const struct kp_interruption *event, bool loads, int64_t length, int64_t lost)
{
    const struct kp_mixture *mixture =
        event->loads ? NULL
                     : kp_mixture_between(inquiry->gaps, event->key_before, event->stack_key,
                                          event->time.end - event->time.start);
    if (!mixture || mixture->placed * 2 <= mixture->samples) {
        if (event->loads == loads)
            add_to_line(lines, NULL, event->site, 1, length, lost);
        return;
    }
    KP_EACH (activity, mixture->activities)
        if (loads && activity->compiles)
            add_to_line(lines, NULL, activity->site, activity->share, length, lost)->count -=
                activity->share; /* its loads are counted */
        else if (!loads && activity->stack && !activity->compiles)
            add_to_line(lines, activity, activity->blame.site, activity->share, length, lost);
}

static void add_up_lines(struct lines *lines, const struct kp_inquiry *inquiry, bool loads)
{
    struct places places = {0};
    measure_places(&places, inquiry);
    KP_SCRATCH_MAP(claimed);
    KP_EACH_CALL (index, inquiry->window)
        if (!loads && inquiry->claims[index] & KP_CLAIMS_GAP)
            kp_map_put(&claimed, kp_stack_key(kp_call_at(inquiry, index)), 1);
    struct cursors at = {0};
    KP_EACH (event, inquiry->interruptions->all) {
        if ((event->loads && !loads) || !is_in_loop(inquiry->window, &at, event->time.end) ||
            (!event->loads && kp_map_get(&inquiry->window->idle_before, event->stack_key)))
            continue;
        bool sets_up = inquiry->setups && inquiry->setups[event->native_stack];
        if (sets_up != !!(inquiry->rule->traits & KP_OWNS_SETUPS) ||
            kp_map_get(&claimed, event->stack_key))
            continue;
        const struct place *place =
            &places.all.items[kp_map_get(&places.numbers, event->stack_key)];
        int64_t length =
            event->time.end - event->time.start - probe_inside(inquiry->timeline, &at, event->time);
        if (!event->loads && length < 2 * place->gap + KP_SHORTEST_SILENCE_NS)
            continue;
        add_event(lines, inquiry, event, loads, length,
                  KP_MAX(length - KP_MAX(event->loads ? 0 : place->gap, place->backlog), 0));
    }
    kp_map_deinit(&places.numbers);
}

/* What happens in each step is no rare event, and its finding stands. Returns whether one does. */
static bool withdraw_finding(struct kp_inquiry *inquiry, const struct line *line)
{
    enum kp_state state = line->activity ? line->activity->state : KP_UNSAMPLED;
    double fewest = line->activity
                        ? fmin(KP_EACH_STEP, FREQUENT_EVENTS / (double)inquiry->window->steps.count)
                        : KP_EACH_STEP;
    kp_findings *findings = inquiry->findings;
    size_t kept = 0;
    bool stands = false;
    KP_EACH (finding, *findings) {
        bool same = finding->rule == inquiry->rule &&
                    (finding->site == line->site || state == KP_GC) &&
                    (finding->state == state || finding->state == KP_STATE_COUNT);
        stands |= same && finding->count >= fewest;
        if (!same || finding->count >= fewest)
            findings->items[kept++] = *finding;
    }
    findings->count = kept;
    return stands;
}

void kp_judge_rare_events(struct kp_inquiry *inquiry, bool loads, const struct kp_wording *wording)
{
    KP_SCRATCH(scratch);
    const struct kp_window *window = inquiry->window;
    if (!window->sampled || !window->loop_steps)
        return;
    struct lines lines = {0};
    add_up_lines(&lines, inquiry, loads);
    kp_pool_adopt(&scratch, lines.all.items);
    kp_map_deinit(&lines.numbers);

    KP_EACH (line, lines.all) {
        size_t count = (size_t)fmax(round(line->count), 1);
        uint32_t site = line->site;
        /* Regular gaps are not among the events, but regular loads and sampled causes may be. */
        if (withdraw_finding(inquiry, line) && (loads || line->activity))
            continue;
        int64_t rest = KP_MAX(window->extent_ns - (int64_t)line->lost,
                              window->median_step * (int64_t)window->steady_steps / 2);
        double speedup = inquiry->untraced && rest > 0 ? 1 + line->lost / (double)rest : NAN;
        struct kp_finding *finding = kp_add_finding(inquiry, site, count, speedup, wording);
        if (!finding)
            continue;
        finding->count = (double)count / (double)window->steady_steps;
        int64_t each = (int64_t)line->length / (int64_t)count;
        if (line->activity) {
            kp_name_cause(inquiry, finding, line->activity, line->activity->blame.stack, each,
                          kp_format(&scratch, ", %s in %s", kp_quantity(&scratch, count, "time"),
                                    kp_quantity(&scratch, window->steady_steps, "step")));
            continue;
        }
        finding->stack = finding->line = 0;
        finding->state = loads ? KP_STATE_COUNT : KP_UNSAMPLED;
        finding->summary =
            kp_format(inquiry->pool, "%s On average that takes %s.",
                      kp_summarize(inquiry, site, count, window->steady_steps, wording),
                      kp_duration(&scratch, each));
    }
}
