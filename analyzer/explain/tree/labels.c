#include "analyzer/explain/tree/labels.h"

#include "analyzer/util/text.h"

#include <string.h>

enum {
    FUNCTION_COLUMNS = 40 /* a template's arguments would leave no room for the next function */
};

const char *kp_describe_site(struct kp_pool *pool, const struct kp_site *site)
{
    const char *label = kp_site_label(pool, site), *function = site->position.function;
    return site->position.file && function && *function != '<'
               ? kp_format(pool, "%s in %s", label, function)
               : label;
}

const char *kp_line_label(struct kp_pool *pool, const struct kp_site *site)
{
    return kp_site_label(pool, site->position.file ? &(struct kp_site){site->position} : site);
}

static const char *with_owner(struct kp_pool *pool, const char *name,
                              const struct kp_stack_frame *frame)
{
    const char *path = frame->position.file ? frame->position.file : frame->module;
    const char *owner = frame->package ? frame->package : path ? basename(path) : NULL;
    return owner && frame->position.function ? kp_format(pool, "%s (%s)", name, owner) : name;
}

const char *kp_describe_frame(struct kp_pool *pool, const struct kp_stack_frame *frame)
{
    const struct kp_position *position = &frame->position;
    if (frame->package && position->function && position->file && *position->file != '<')
        return kp_format(pool, "%s (%s, %s)", position->function, basename(position->file),
                         frame->package);
    return with_owner(pool, kp_frame_name(frame), frame);
}

static const char *short_name(struct kp_pool *pool, const struct kp_stack_frame *frame)
{
    return kp_clip(pool, kp_printable(pool, kp_frame_name(frame)), FUNCTION_COLUMNS);
}

static const char *describe_via(struct kp_pool *pool, const struct kp_stacks *stacks,
                                uint32_t stack, uint32_t line, bool with_file)
{
    kp_frame_list via =
        kp_frames_beneath(stacks, kp_telling_frame(stacks, stack, line), line, pool);
    if (!via.count)
        return NULL;
    const struct kp_stack_frame *last = via.items[via.count - 1];
    const char *text = with_owner(pool, short_name(pool, last), last);
    const char *path = last->position.file ? last->position.file : last->module;
    if (last->owner == KP_OWNER_GENERATED && path && *path != '<')
        path = "generated";
    if (with_file && last->package && path)
        text =
            kp_format(pool, "%s (%s, %s)", short_name(pool, last), basename(path), last->package);
    if (via.count > 2)
        text =
            kp_format(pool, "%s › %s", via.count > 3 ? "…" : short_name(pool, via.items[1]), text);
    return via.count > 1 ? kp_format(pool, "%s › %s", short_name(pool, via.items[0]), text) : text;
}

const char *kp_describe_via(struct kp_pool *pool, const struct kp_stacks *stacks,
                            const struct kp_finding *finding)
{
    /* A stall is in the function that was sampled. Any other finding is of a call, whose native
     * frames are only the way from the last Python function to the driver. */
    const struct kp_stack_frame *frames = stacks->frames.items;
    uint32_t end = finding->stack;
    while (finding->state == KP_STATE_COUNT && end > finding->line &&
           (frames[end].module || frames[end].owner == KP_OWNER_GENERATED))
        end = frames[end].caller;
    return describe_via(pool, stacks, end > finding->line ? end : finding->stack, finding->line,
                        false);
}

const char *kp_describe_function(struct kp_pool *pool, const struct kp_analysis *analysis,
                                 const struct kp_program_function *function)
{
    static const char *const doings[KP_STATE_COUNT] = {[KP_UNSAMPLED] = "unsampled",
                                                       [KP_BLOCKED] = "blocked",
                                                       [KP_GIL] = "waiting for the GIL",
                                                       [KP_GC] = "collecting garbage"};
    const char *via = describe_via(pool, &analysis->stacks, function->frame, function->line,
                                   function->has_namesake);
    const char *doing = doings[function->state];
    if (!doing)
        return via ? via : function->frame ? "the line itself" : "unknown code";
    if (function->holder)
        doing = kp_format(pool, "%s, held at %s%s", doing,
                          kp_site_label(pool, &analysis->sites.all.items[function->holder]),
                          via ? "," : "");
    return via ? kp_format(pool, "%s in %s", doing, via) : doing;
}
