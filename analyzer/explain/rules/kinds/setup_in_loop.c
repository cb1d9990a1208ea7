/* setup-in-loop: a library's handle, plan or analysis made again in the steps, known by the
 * library's function on the stack. Replays with all its calls gone, and the host time among them.
 */
#include "analyzer/explain/rules/rule.h"

#include "analyzer/frameworks/setups.h"
#include "analyzer/util/text.h"

/* Each finding gets the advice of its kind of set-up instead. */
static const struct kp_wording wording = {"repeats", "set-up", "Do it once."},
                               loads = {"loads", "module", "Load them once."};

/* For each of the timeline's frames, the outermost from there outward that sets something up. */
static const uint32_t *find_setup_frames(const struct kp_timeline *timeline, const char **names,
                                         struct kp_pool *pool)
{
    uint32_t *outermost = KP_NEW(pool, uint32_t, timeline->frames.count);
    bool any = false;
    for (uint32_t i = 1; i < timeline->frames.count; i++) {
        const struct kp_frame *frame = &timeline->frames.items[i];
        if (frame->module && frame->position_count)
            names[i] = timeline->positions.items[frame->first_position + frame->position_count - 1]
                           .function;
        outermost[i] = outermost[frame->caller] ? outermost[frame->caller]
                       : kp_setup_in(names[i])  ? i
                                                : 0;
        any |= outermost[i];
    }
    return any ? outermost : NULL;
}

static bool continues_setup(const struct kp_inquiry *inquiry, uint32_t call)
{
    uint32_t before = inquiry->graph->calls[call].previous;
    return before != KP_NONE && kp_setup_of(inquiry, before) &&
           kp_site_of(inquiry, before) == kp_site_of(inquiry, call);
}

static void fix(struct kp_inquiry *inquiry, uint32_t call)
{
    kp_remove_call(&inquiry->plan, inquiry->timeline, call);
    /* Before a load, the library compiles. */
    if (continues_setup(inquiry, call) || kp_call_at(inquiry, call)->category == KP_LOAD)
        inquiry->plan.calls[call].gap -= kp_gap_inside(inquiry, call);
    else
        kp_remove_overhead_before(inquiry, call);
}

/* A handle is made on one line and destroyed on another, and one fix mends both. So each kind is
 * blamed on the line that comes first. */
static void judge_kind(struct kp_inquiry *inquiry, uint32_t first, const char *const *names)
{
    const char *function = names[kp_setup_of(inquiry, first)];
    const struct kp_setup *setup = kp_setup_in(function);
    uint32_t site = kp_site_of(inquiry, first);
    size_t steps = 0, before = inquiry->findings->count;
    inquiry->suspects.count = 0;
    KP_EACH (step, inquiry->window->steps) {
        bool counted = false;
        for (uint32_t index = step->first; index < step->end; index++)
            if (kp_setup_of(inquiry, index) &&
                kp_setup_in(names[kp_setup_of(inquiry, index)]) == setup) {
                kp_suspect(inquiry, index, site, counted ? NULL : &wording);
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
        kp_site_label(&scratch, &inquiry->sites->all.items[site]), setup->verb, function,
        steps == all ? "each step"
                     : kp_format(&scratch, "%zu of %s", steps, kp_quantity(&scratch, all, "step")));
}

/* A window that is a sample misses the set-ups that only some steps have. */
static void judge_rare_loads(struct kp_inquiry *inquiry, const char *const *names)
{
    inquiry->suspects.count = 0;
    kp_judge_rare_events(inquiry, true, &loads);
    KP_EACH (finding, *inquiry->findings)
        KP_EACH (event, inquiry->interruptions->all) {
            if (finding->advice != loads.advice)
                break;
            const char *function = names[inquiry->setups[event->native_stack]];
            if (!event->loads || event->site != finding->site || !function)
                continue;
            const struct kp_setup *setup = kp_setup_in(function);
            finding->summary = kp_format(inquiry->pool, "%s Each time it %s (%s).",
                                         finding->summary, setup->verb, function);
            finding->advice = setup->advice;
        }
}

static void find(struct kp_inquiry *inquiry)
{
    if (!inquiry->window->loop_steps)
        return;
    KP_SCRATCH_MAP(judged);
    const char **names = KP_NEW(inquiry->scratch, const char *, inquiry->timeline->frames.count);
    inquiry->setups = find_setup_frames(inquiry->timeline, names, inquiry->scratch);
    if (!inquiry->setups)
        return;
    KP_EACH_CALL (index, inquiry->window) {
        uint32_t frame = kp_setup_of(inquiry, index);
        uintptr_t kind = frame ? (uintptr_t)kp_setup_in(names[frame]) : 0;
        if (kind && !kp_map_get(&judged, kind)) {
            kp_map_put(&judged, kind, 1);
            judge_kind(inquiry, index, names);
        }
    }
    judge_rare_loads(inquiry, names);
}

const struct kp_rule kp_setup_in_loop_rule = {
    "setup-in-loop", KP_SPECIFIC | KP_BLOCKS_CAPTURE | KP_OWNS_SETUPS, 0, find};
