/* setup-in-loop: a library's handle, plan or analysis made again in the steps, known by the
 * library's function on the stack. Replays with all its calls gone, and the host time among them.
 */
#include "analyzer/explain/rules/rule.h"

#include "analyzer/frameworks/setups.h"
#include "analyzer/util/text.h"

/* Each finding gets the advice of its kind of set-up instead. */
static const struct kp_wording wording = {"repeats", "set-up", "Do it once."},
                               loads = {"loads", "module", "Load them once."};

static const struct kp_position *position_of(const struct kp_timeline *timeline, uint32_t index)
{
    static const struct kp_position none;
    const struct kp_frame *frame = &timeline->frames.items[index];
    return frame->position_count
               ? &timeline->positions.items[frame->first_position + frame->position_count - 1]
               : &none;
}

/* For each of the timeline's frames, the outermost from there outward that sets something up. */
static const uint32_t *find_setup_frames(const struct kp_timeline *timeline,
                                         const struct kp_setup **kinds, struct kp_pool *pool)
{
    uint32_t *outermost = KP_NEW(pool, uint32_t, timeline->frames.count);
    bool any = false;
    for (uint32_t i = 1; i < timeline->frames.count; i++) {
        uint32_t above = outermost[timeline->frames.items[i].caller];
        kinds[i] = above ? NULL : kp_setup_in(position_of(timeline, i));
        outermost[i] = kinds[i] ? i : above;
        any |= outermost[i];
    }
    return any ? outermost : NULL;
}

/* By call, the frame of the set-up that it is part of. Tuning takes in its line's other set-ups,
 * and the clearing up that follows it. */
static uint32_t *assign_calls(const struct kp_inquiry *inquiry, const struct kp_setup *const *kinds)
{
    uint32_t *frames = KP_NEW(inquiry->scratch, uint32_t, inquiry->timeline->calls.count);
    uint32_t *tuners = KP_NEW(inquiry->scratch, uint32_t, inquiry->sites->all.count);
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        uint32_t python = inquiry->setups[call->python_stack];
        frames[index] = python ? python : inquiry->setups[call->native_stack];
        if (frames[index] && kinds[frames[index]]->tunes)
            tuners[kp_site_of(inquiry, index)] = frames[index];
    }
    KP_EACH_CALL (index, inquiry->window) {
        uint32_t site = kp_site_of(inquiry, index), before = inquiry->graph->calls[index].previous;
        bool clears_up = before != KP_NONE && frames[before] &&
                         kp_site_of(inquiry, before) == site &&
                         !kp_submits(kp_call_at(inquiry, index));
        if (tuners[site] && (frames[index] || clears_up))
            frames[index] = tuners[site];
    }
    return frames;
}

static void fix(struct kp_inquiry *inquiry, uint32_t call)
{
    const struct kp_call_delays *delays = &inquiry->plan.calls[call];
    int64_t took = delays->gap + delays->lead + delays->tail;
    kp_remove_call(&inquiry->plan, inquiry->timeline, call);
    uint32_t before = inquiry->graph->calls[call].previous;
    bool continues = before != KP_NONE && inquiry->claims[before] & KP_CLAIMS_CALL &&
                     kp_site_of(inquiry, before) == kp_site_of(inquiry, call);
    /* Before a load, the library compiles. */
    if (continues || kp_call_at(inquiry, call)->category == KP_LOAD)
        inquiry->plan.calls[call].gap -= kp_gap_inside(inquiry, call);
    else
        kp_remove_overhead_before(inquiry, call);
    kp_remove_aftermath(inquiry, call, took - delays->gap);
}

static const char *name_of(const struct kp_inquiry *inquiry, uint32_t frame)
{
    const char *name =
        kp_function_name(inquiry->gaps->stacks, position_of(inquiry->timeline, frame)->function);
    return kp_format(inquiry->scratch, "%.*s", (int)strcspn(name, "<"), name);
}

/* A handle is made on one line and destroyed on another, and one fix mends both. So each kind is
 * blamed on the line that comes first. */
static void judge_kind(struct kp_inquiry *inquiry, uint32_t first, const uint32_t *frames,
                       const struct kp_setup *const *kinds)
{
    const struct kp_setup *setup = kinds[frames[first]];
    uint32_t site = kp_site_of(inquiry, first);
    size_t steps = 0, before = inquiry->findings->count;
    inquiry->suspects.count = 0;
    KP_EACH (step, inquiry->window->steps) {
        bool counted = false;
        for (uint32_t index = step->first; index < step->end; index++)
            if (kinds[frames[index]] == setup) {
                kp_suspect(inquiry, index, site, counted ? NULL : &wording);
                inquiry->claims[index] |= KP_CLAIMS_CALL;
                steps += !counted;
                counted = true;
            }
    }
    kp_judge_lines(inquiry, fix);
    if (inquiry->findings->count == before)
        return;
    KP_SCRATCH(scratch);
    struct kp_finding *finding = &inquiry->findings->items[before];
    size_t all = inquiry->window->steps.count;
    finding->advice = setup->advice;
    finding->summary = kp_format(
        inquiry->pool, "%s %s (%s) in %s.",
        kp_site_label(&scratch, &inquiry->sites->all.items[site]), setup->verb,
        name_of(inquiry, frames[first]),
        steps == all ? "each step"
                     : kp_format(&scratch, "%zu of %s", steps, kp_quantity(&scratch, all, "step")));
}

/* A window that is a sample misses the set-ups that only some steps have. */
static void judge_rare_loads(struct kp_inquiry *inquiry, const struct kp_setup *const *kinds)
{
    inquiry->suspects.count = 0;
    kp_judge_rare_events(inquiry, true, &loads);
    KP_EACH (finding, *inquiry->findings)
        KP_EACH (event, inquiry->interruptions->all) {
            if (finding->advice != loads.advice)
                break;
            uint32_t frame = inquiry->setups[event->native_stack];
            if (!event->loads || event->site != finding->site || !frame)
                continue;
            const struct kp_setup *setup = kinds[frame];
            finding->summary = kp_format(inquiry->pool, "%s Each time it %s (%s).",
                                         finding->summary, setup->verb, name_of(inquiry, frame));
            finding->advice = setup->advice;
        }
}

static void find(struct kp_inquiry *inquiry)
{
    if (!inquiry->window->loop_steps)
        return;
    const struct kp_setup **kinds =
        KP_NEW(inquiry->scratch, const struct kp_setup *, inquiry->timeline->frames.count);
    inquiry->setups = find_setup_frames(inquiry->timeline, kinds, inquiry->scratch);
    if (!inquiry->setups)
        return;
    const uint32_t *frames = assign_calls(inquiry, kinds);
    KP_EACH_CALL (index, inquiry->window)
        if (frames[index] && !(inquiry->claims[index] & KP_CLAIMS_CALL))
            judge_kind(inquiry, index, frames, kinds);
    judge_rare_loads(inquiry, kinds);
}

const struct kp_rule kp_setup_in_loop_rule = {
    "setup-in-loop", KP_SPECIFIC | KP_BLOCKS_CAPTURE | KP_OWNS_SETUPS, 0, find};
