#include "analyzer/explain/rules/stalls.h"

#include "analyzer/util/text.h"

enum {
    STALL_DIVISOR = 3,    /* a gap with this share of the step is no framework's dispatch */
    NOTABLE_DIVISOR = 10, /* nor is this share, where samples show it on other lines */
};

static bool is_dispatch(const struct kp_activity *activity)
{
    return activity->begins_call || activity->ends_call;
}

static bool fills_step(const struct kp_inquiry *inquiry, int64_t time)
{
    return time * STALL_DIVISOR >= inquiry->window->median_step;
}

static bool is_too_long(const struct kp_inquiry *inquiry, uint32_t call, int64_t gap)
{
    struct kp_overheads overheads = kp_overheads_at(inquiry, call);
    return gap > overheads.stall || (gap > overheads.dispatch && fills_step(inquiry, gap));
}

struct kp_stall_test kp_test_for_stalls(const struct kp_inquiry *inquiry, uint32_t call,
                                        int64_t gap)
{
    if (!kp_is_telling(kp_mixture_at(inquiry, call)))
        return (struct kp_stall_test){0};
    double share = 0;
    KP_EACH (activity, kp_mixture_at(inquiry, call)->activities)
        share += activity->state == KP_RUNNING && !is_dispatch(activity) ? activity->share : 0;
    struct kp_overheads overheads = kp_overheads_at(inquiry, call);
    int64_t elsewhere = (int64_t)(share * (double)gap), rest = gap - elsewhere;
    return (struct kp_stall_test){true,
                                  elsewhere > overheads.dispatch ||
                                      (elsewhere > overheads.usual &&
                                       elsewhere * NOTABLE_DIVISOR >= inquiry->window->median_step),
                                  is_too_long(inquiry, call, rest), rest > KP_HICCUP_NS};
}

bool kp_is_stall(const struct kp_activity *activity, struct kp_stall_test test)
{
    if (!activity->stack)
        return false;
    if (activity->state != KP_RUNNING)
        return activity->state != KP_BLOCKED ||
               (is_dispatch(activity) ? test.own_line : test.blocked);
    return !is_dispatch(activity)   ? test.elsewhere
           : activity->in_framework ? test.in_framework
                                    : test.own_line;
}

bool kp_stalls_regularly(const struct kp_inquiry *inquiry, uint32_t call)
{
    const struct kp_mixture *mixture = kp_mixture_at(inquiry, call);
    int64_t gap = inquiry->usual_gaps[call];
    if (!kp_is_telling(mixture))
        return is_too_long(inquiry, call, gap);
    if (gap <= kp_overheads_at(inquiry, call).dispatch && !fills_step(inquiry, gap))
        return false;
    struct kp_stall_test test = kp_test_for_stalls(inquiry, call, gap);
    double share = 0;
    KP_EACH (activity, mixture->activities)
        share += kp_is_stall(activity, test) ? activity->share : 0;
    return share >= 0.5;
}

bool kp_may_stall(const struct kp_inquiry *inquiry, uint32_t call)
{
    const struct kp_call_node *node = &inquiry->graph->calls[call];
    return node->after != KP_NONE && !node->compiling && !kp_is_poll(kp_call_at(inquiry, call)) &&
           kp_call_at(inquiry, call)->category != KP_LOAD &&
           kp_call_at(inquiry, node->after)->category != KP_LOAD &&
           !(inquiry->claims[call] & KP_CLAIMS_GAP) &&
           !(inquiry->claims[call] & inquiry->claims[node->after] & KP_CLAIMS_CALL);
}

/* A collection that starts by itself may do so on any line. */
uint64_t kp_cause_key(const struct kp_activity *activity)
{
    return (uint64_t)(activity->state == KP_GC ? 0 : activity->blame.site) * KP_STATE_COUNT +
           activity->state;
}

/* The advice of the outermost code beneath the line that a framework knows, or NULL. */
static const char *known_advice(const struct kp_stacks *stacks, const struct kp_finding *finding)
{
    const char *advice = NULL;
    for (uint32_t at = finding->stack; at > finding->line; at = stacks->frames.items[at].caller) {
        const struct kp_known_code *known =
            kp_known_code_in(stacks->frames.items[at].position.file);
        advice = known && known->advice ? known->advice : advice;
    }
    return advice;
}

static const char *describe_place(const struct kp_stacks *stacks, const struct kp_finding *finding,
                                  struct kp_pool *pool)
{
    if (finding->stack == finding->line)
        return "";
    const struct kp_stack_frame *frame =
        &stacks->frames.items[kp_telling_frame(stacks, finding->stack, finding->line)];
    const char *whose = frame->package;
    if (!whose && frame->position.file)
        whose = kp_site_label(pool, &(struct kp_site){frame->position});
    return kp_format(pool, whose ? ", mostly in %s (%s)" : ", mostly in %s", kp_frame_name(frame),
                     whose);
}

void kp_name_cause(const struct kp_inquiry *inquiry, struct kp_finding *finding,
                   const struct kp_activity *activity, uint32_t stack, int64_t ns,
                   const char *times)
{
    static const struct {
        const char *verb, *advice;
    } words[KP_STATE_COUNT] = {
        [KP_RUNNING] = {"holds the host up", "Shorten that work, or move it to another thread or "
                                             "process if it needs nothing from the step before."},
        [KP_BLOCKED] =
            {"is blocked",
             "Have what it waits for ready earlier, or launch the next work before waiting."},
        [KP_GIL] = {"holds the GIL on another thread, which keeps the launching thread waiting",
                    "Move that thread's work to another process."},
        [KP_GC] = {"collects garbage", "Keep gc.collect() out of the loop; if collections start by "
                                       "themselves, call gc.freeze() after set-up."},
    };
    KP_SCRATCH(scratch);
    const struct kp_stacks *stacks = inquiry->gaps->stacks;
    finding->state = activity->state;
    finding->line = kp_frame_at_site(stacks, stack, &inquiry->sites->all.items[finding->site]);
    finding->stack = finding->line ? stack : 0;
    const char *label = finding->site
                            ? kp_site_label(&scratch, &inquiry->sites->all.items[finding->site])
                            : "Code with no known line";
    const char *when = times ? times : inquiry->window->loop_steps ? " per step" : "";
    finding->summary =
        kp_format(inquiry->pool, "%s %s for %s%s%s.", label, words[activity->state].verb,
                  kp_duration(&scratch, ns), when, describe_place(stacks, finding, &scratch));
    const char *advice = activity->state == KP_RUNNING || activity->state == KP_BLOCKED
                             ? known_advice(stacks, finding)
                             : NULL;
    const char *file = inquiry->sites->all.items[finding->site].position.file;
    KP_EACH_FRAMEWORK (framework)
        if (activity->state == KP_GC && file && framework->garbage.suffix &&
            kp_has_suffix(file, framework->garbage.suffix))
            advice = framework->garbage.advice;
    finding->advice = advice ? advice : words[activity->state].advice;
}
