#include "analyzer/explain/host/activity.h"

#include "analyzer/explain/host/lines.h"

#include <string.h>

enum {
    LONGEST_DISPATCH_NS = 500 * 1000 /* past this, a line does more than call a framework */
};

static bool is_users_line(const struct kp_stack_frame *frame)
{
    return frame->owner >= KP_OWNER_ANONYMOUS && frame->position.file && frame->position.line;
}

static bool is_top_level(const struct kp_stack_frame *frame)
{
    return frame->position.function && strcmp(frame->position.function, "<module>") == 0;
}

static struct kp_blame blame_site(const struct kp_gaps *gaps, uint32_t stack, uint32_t site)
{
    return (struct kp_blame){
        site, kp_frame_at_site(gaps->stacks, stack, &gaps->sites->all.items[site]), stack};
}

/* Moves the blame out to the first of the user's lines beneath the frame `shared`. A function's
 * lines each hold a little; the statement that calls it holds all. */
static struct kp_blame blame_statement(struct kp_gaps *gaps, struct kp_blame blame, uint32_t shared,
                                       bool past_top_level)
{
    const struct kp_stack_frame *frames = gaps->stacks->frames.items;
    uint32_t line = blame.line;
    for (uint32_t at = line; at > shared; at = frames[at].caller)
        if (is_users_line(&frames[at]) && frames[at].owner >= frames[blame.line].owner &&
            !(past_top_level && is_top_level(&frames[at])))
            line = at;
    if (line == blame.line)
        return blame;
    return (struct kp_blame){kp_add_site(gaps->sites, (struct kp_site){frames[line].position}) - 1,
                             line, blame.stack};
}

static const char *package_of(const struct kp_stacks *stacks, uint32_t stack)
{
    const struct kp_stack_frame *frames = stacks->frames.items;
    uint32_t frame = stack;
    while (frames[frame].standard)
        frame = frames[frame].caller;
    return frame                   ? frames[frame].package
           : frames[stack].package ? frames[stack].package
                                   : "unknown code";
}

/* A framework's native core leaves no Python frame. Without native samples, it shows only in the
 * stack of the call that the same line makes. */
static const char *core_beneath(struct kp_stacks *stacks, uint32_t call_stack, uint32_t line)
{
    const char *package = NULL;
    uint32_t at = call_stack;
    for (; at > line; at = stacks->frames.items[at].caller) {
        const char *module = stacks->frames.items[at].module;
        if (!module)
            return NULL;
        if (kp_module_code(stacks, module).framework)
            package = stacks->frames.items[at].package;
    }
    return at == line ? package : NULL;
}

/* An operator that another profiler names has neither a file nor a module. */
static bool has_framework_beneath(struct kp_stacks *stacks, uint32_t stack, uint32_t statement)
{
    for (; stack > statement; stack = stacks->frames.items[stack].caller) {
        const struct kp_stack_frame *frame = &stacks->frames.items[stack];
        if (frame->module          ? kp_module_code(stacks, frame->module).framework != NULL
            : frame->position.file ? kp_python_code(stacks, frame->position.file).framework != NULL
                                   : !frame->standard)
            return true;
    }
    return false;
}

struct kp_activity kp_activity_of(struct kp_gaps *gaps, const struct kp_sample *sample,
                                  uint32_t waiter, const struct kp_surroundings *around)
{
    struct kp_stacks *stacks = gaps->stacks;
    struct kp_raw_stacks raw = {waiter, sample->python_stack, sample->native_stack};
    /* Between two calls from Python, native frames with no Python ones above belong to no line. */
    if (!raw.python && !waiter && around->before.python && around->after.python)
        raw.native = 0;
    struct kp_activity activity = {kp_whole_stack(stacks, raw),
                                   .state = (enum kp_state)sample->state};
    if (!activity.stack) {
        if (activity.state == KP_RUNNING)
            activity.state = KP_UNSAMPLED;
        return activity;
    }
    uint32_t before = kp_whole_stack(stacks, around->before),
             after = kp_whole_stack(stacks, around->after);
    uint32_t with_before = kp_common_stack(stacks, activity.stack, before),
             with_after = kp_common_stack(stacks, activity.stack, after);
    uint32_t statement = stacks->frames.items[activity.stack].statement;
    activity.site = kp_site_of_stacks(gaps->sites, stacks, raw);
    activity.blame = blame_site(gaps, activity.stack, activity.site);
    activity.ends_call = with_before >= statement;
    activity.begins_call = with_after >= statement;
    activity.in_framework = has_framework_beneath(stacks, activity.stack, statement);

    if (activity.state == KP_GIL) {
        struct kp_raw_stacks holder = {.python = sample->holder_stack};
        uint32_t site = kp_site_of_stacks(gaps->sites, stacks, holder);
        activity.blame =
            blame_statement(gaps, blame_site(gaps, kp_whole_stack(stacks, holder), site), 0, true);
    } else if (activity.state == KP_RUNNING) {
        activity.blame =
            blame_statement(gaps, activity.blame, KP_MAX(with_before, with_after), false);
        if (!sample->native_stack && around->length <= LONGEST_DISPATCH_NS)
            activity.package =
                core_beneath(stacks, activity.begins_call ? after : before, activity.stack);
        activity.in_framework |= activity.package != NULL;
        activity.package = activity.package ? activity.package : package_of(stacks, activity.stack);
    }
    return activity;
}
