/* Chooses the advice that fits what the stack shows. */
#include "analyzer/explain/rules/rule.h"

#include <string.h>

bool kp_stack_shows(const struct kp_stacks *stacks, uint32_t stack, const char *const *parts)
{
    for (; stack; stack = stacks->frames.items[stack].caller) {
        const struct kp_position *position = &stacks->frames.items[stack].position;
        if (stacks->frames.items[stack].owner >= KP_OWNER_ANONYMOUS &&
            !stacks->frames.items[stack].module)
            continue;
        if ((position->file && kp_contains_any(position->file, parts)) ||
            (position->function && kp_contains_any(position->function, parts)))
            return true;
    }
    return false;
}

const struct kp_tip *kp_tip_for(const struct kp_inquiry *inquiry, uint32_t site, uint32_t stack,
                                const char *topic)
{
    const struct kp_tip *tip = kp_framework_of_site(&inquiry->sites->all.items[site])->advice;
    for (; topic && tip && tip->topic; tip++)
        if (strcmp(tip->topic, topic) == 0 &&
            (!tip->seen || kp_stack_shows(inquiry->gaps->stacks, stack, tip->seen)))
            return tip;
    return NULL;
}

/* The frame that the site's line calls on this stack, or a blank one. */
static const struct kp_stack_frame *frame_called(const struct kp_inquiry *inquiry, uint32_t stack,
                                                 uint32_t site)
{
    const struct kp_stacks *stacks = inquiry->gaps->stacks;
    uint32_t line = kp_frame_at_site(stacks, stack, &inquiry->sites->all.items[site]);
    while (stack && stacks->frames.items[stack].caller != line)
        stack = stacks->frames.items[stack].caller;
    return &stacks->frames.items[line ? stack : 0];
}

/* A stripped library stands for its functions. */
static const char *function_called(const struct kp_inquiry *inquiry, uint32_t stack, uint32_t site)
{
    const struct kp_stack_frame *frame = frame_called(inquiry, stack, site);
    return frame->position.function ? frame->position.function : frame->module;
}

/* Whether that function launches too, so that the line does not call it just to wait. */
static bool also_launches(const struct kp_inquiry *inquiry, uint32_t stack, uint32_t site)
{
    const char *function = function_called(inquiry, stack, site);
    const struct kp_step *step = &inquiry->window->steps.items[0];
    for (uint32_t index = step->first; function && index < step->end; index++)
        if (kp_site_of(inquiry, index) == site && !inquiry->roles[index] &&
            kp_call_at(inquiry, index)->category == KP_LAUNCH &&
            function_called(inquiry, kp_stack_of_call(inquiry, index), site) == function)
            return true;
    return false;
}

const struct kp_stack_frame *kp_library_that_waits(const struct kp_inquiry *inquiry, uint32_t site,
                                                   uint32_t stack, const struct kp_tip *tip)
{
    const struct kp_stack_frame *frames = inquiry->gaps->stacks->frames.items;
    const struct kp_stack_frame *maker = &frames[frames[stack].statement];
    const struct kp_stack_frame *callee = frame_called(inquiry, stack, site);
    /* An extension module that is known only by its API. */
    bool is_extension = kp_framework_of_site(&inquiry->sites->all.items[site])->api &&
                        callee->module && strstr(callee->module, "-packages/");
    maker = is_extension ? callee : maker;
    return inquiry->rule->traits & KP_ENDS_WAITS && !(tip && tip->seen && !tip->rewrites) &&
                   maker->package &&
                   (is_extension ||
                    (!maker->module && !maker->standard && maker->position.function)) &&
                   also_launches(inquiry, stack, site)
               ? maker
               : NULL;
}

void kp_advise(const struct kp_inquiry *inquiry, struct kp_finding *finding, uint32_t stack,
               const struct kp_wording *wording)
{
    const struct kp_tip *tip = kp_tip_for(inquiry, finding->site, stack, wording->topic);
    const struct kp_stack_frame *maker = kp_library_that_waits(inquiry, finding->site, stack, tip);
    finding->hopeless = maker || (tip && tip->hopeless);
    finding->advice =
        maker ? kp_format(inquiry->pool,
                          "%s does that, in %s. Look for a setting that turns it off; without one, "
                          "there is no cheap fix.",
                          maker->package,
                          maker->position.function ? maker->position.function : "that call")
        : tip ? tip->text
              : wording->advice;
}
