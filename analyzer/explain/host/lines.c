#include "analyzer/explain/host/lines.h"

#include "analyzer/util/text.h"

#include <string.h>

/* Keeps the innermost frame of the most promising owner, which so far is `*best`. */
static void choose_python(struct kp_stacks *stacks, uint32_t stack, struct kp_site *site, int *best)
{
    const struct kp_timeline *timeline = stacks->timeline;
    for (int depth = 0; stack && depth < KP_MOST_FRAMES && *best < KP_OWNER_USER; depth++) {
        const struct kp_frame *frame = &timeline->frames.items[stack];
        stack = frame->caller;
        const struct kp_position *position =
            frame->position_count ? &timeline->positions.items[frame->first_position] : NULL;
        if (position && !position->file && !kp_is_cut(position))
            site->activity = position->function;
        if (!position || !position->file)
            continue;
        struct kp_code code = kp_python_code(stacks, position->file);
        site->framework = site->framework ? site->framework : code.framework;
        if ((int)code.owner > *best) {
            *best = (int)code.owner;
            site->position = *position;
        }
    }
}

bool kp_is_plumbing(struct kp_stacks *stacks, const struct kp_position *position,
                    const char *kernel)
{
    static const char *const generated[] = {"__device_stub_", "^__cuda", "^libcudart_static", NULL};
    static const char *const libraries[] = {"^cuda",   "^cublas",   "^cudnn",    "^cufft",
                                            "^curand", "^cusolver", "^cusparse", NULL};
    const char *function = position->function ? position->function : "";
    const char *name = kp_function_name(stacks, function);
    return kp_contains_any(function, generated) ||
           (!position->file && kp_contains_any(name, libraries)) ||
           (*kernel && name == kp_function_name(stacks, kernel));
}

/* Returns whether it found a line. Failing that, it names the first function past the plumbing. */
static bool choose_native(struct kp_stacks *stacks, struct kp_raw_stacks raw, const char *kernel,
                          struct kp_site *site)
{
    const struct kp_timeline *timeline = stacks->timeline;
    uint32_t stack = raw.native;
    for (int depth = 0; stack && depth < KP_MOST_FRAMES; depth++) {
        const struct kp_frame *frame = &timeline->frames.items[stack];
        stack = frame->caller;
        const char *module = timeline->modules.items[frame->module].path;
        struct kp_code code = kp_module_code(stacks, module);
        /* Beyond the interpreter lies whatever started it. */
        if (raw.python && code.interpreter)
            break;
        site->framework = site->framework ? site->framework : code.framework;
        if (code.owner != KP_OWNER_USER || !frame->module)
            continue;
        if (!site->module)
            site->module = module;
        for (uint32_t i = 0; i < frame->position_count; i++) {
            const struct kp_position *position =
                &timeline->positions.items[frame->first_position + i];
            /* The outermost is the one that the user's line calls. */
            const struct kp_framework *inlined =
                position->file ? kp_framework_of_source(position->file) : NULL;
            site->framework = inlined ? inlined : site->framework;
            if (kp_is_plumbing(stacks, position, kernel) ||
                (position->file && kp_native_source_owner(position->file) != KP_OWNER_USER)) {
                site->position.function = NULL;
            } else if (position->file && position->line) {
                site->position = *position;
                return true;
            } else if (!site->position.function) {
                site->position.function = position->function;
                site->module = module;
            }
        }
    }
    return false;
}

static struct kp_site choose(struct kp_stacks *stacks, struct kp_raw_stacks raw, const char *kernel,
                             enum kp_api api)
{
    struct kp_site site = {0};
    if (!choose_native(stacks, raw, kernel, &site) && (raw.python || raw.waiter)) {
        int best = KP_OWNER_GENERATED;
        choose_python(stacks, raw.python, &site, &best);
        choose_python(stacks, raw.waiter, &site, &best);
    } else {
        site.position.function = kp_function_name(stacks, site.position.function);
    }
    if (site.position.file)
        site.module = NULL;
    else if (site.activity)
        site = (struct kp_site){{.function = site.activity}, NULL, site.activity, site.framework};
    KP_EACH_FRAMEWORK (framework)
        if (!site.framework && api && framework->api == api)
            site.framework = framework;
    site.framework = site.framework ? site.framework : stacks->ownership.traced;
    return site;
}

uint32_t kp_site_of_stacks(struct kp_sites *sites, struct kp_stacks *stacks,
                           struct kp_raw_stacks raw)
{
    /* A call from the same stacks may get another site, since it names its kernel and its API. */
    uint64_t key = kp_mix(kp_raw_key(raw), KP_NONE);
    uint32_t number = kp_map_get(&sites->by_stacks, key);
    if (!number) {
        struct kp_site site = choose(stacks, raw, "", 0);
        site.framework = NULL;
        kp_map_put(&sites->by_stacks, key, number = kp_add_site(sites, site));
    }
    return number - 1;
}

void kp_find_sites(struct kp_sites *sites, struct kp_stacks *stacks)
{
    const struct kp_timeline *timeline = stacks->timeline;
    sites->of_call =
        kp_checked(reallocarray(sites->of_call, timeline->calls.count + 1, sizeof *sites->of_call));
    (void)KP_AT(sites->latest, timeline->frames.count);
    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        struct kp_known_stacks *known = &sites->latest.items[kp_stack_of(call)];
        struct kp_raw_stacks raw = kp_raw_stacks_of(timeline, sites, i);
        uint64_t key = kp_raw_key(raw);
        if (known->stacks != key || !known->number)
            *known = (struct kp_known_stacks){key, kp_map_get(&sites->by_stacks, key)};
        if (!known->number) {
            struct kp_site site = choose(stacks, raw, kp_launched_name(timeline, call),
                                         timeline->functions.items[call->function].api);
            kp_map_put(&sites->by_stacks, key, known->number = kp_add_site(sites, site));
        }
        sites->of_call[i] = known->number - 1;
    }
}
