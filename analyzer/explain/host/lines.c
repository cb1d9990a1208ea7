#include "analyzer/explain/host/lines.h"

#include "analyzer/frameworks/ownership.h"
#include "analyzer/util/names.h"
#include "analyzer/util/text.h"

#include <string.h>

/* Deeper than any recorder goes; it bounds the work that a crafted trace can cause. */
enum {
    MAX_DEPTH = 1024
};

struct chooser {
    struct kp_timeline *timeline;
    struct kp_ownership ownership;
    const struct kp_framework *framework; /* of calls whose stacks name none */
};

/* Keeps the innermost frame of the most promising owner. */
static void choose_python(const struct chooser *chooser, uint32_t stack, struct kp_site *site)
{
    const struct kp_timeline *timeline = chooser->timeline;
    int best = -1;
    for (int depth = 0; stack && depth < MAX_DEPTH && best < KP_OWNER_USER; depth++) {
        const struct kp_frame *frame = &timeline->frames.items[stack];
        stack = frame->caller;
        const struct kp_position *position =
            frame->position_count ? &timeline->positions.items[frame->first_position] : NULL;
        if (position && !position->file)
            site->activity = position->function;
        if (!position || !position->file)
            continue;
        if (!site->framework)
            site->framework = kp_framework_of(&chooser->ownership, position->file);
        int owner = (int)kp_python_owner(&chooser->ownership, position->file);
        if (owner > best) {
            best = owner;
            site->position = *position;
        }
    }
}

/* What nvcc puts between `kernel<<<...>>>()` and the driver, and the libraries' entry points. */
static bool is_plumbing(const struct kp_position *position, const char *kernel)
{
    static const char *const generated[] = {"__device_stub_", "^__cuda", "^libcudart_static", NULL};
    static const char *const libraries[] = {"^cuda",   "^cublas",   "^cudnn",    "^cufft",
                                            "^curand", "^cusolver", "^cusparse", NULL};
    const char *function = position->function ? position->function : "";
    KP_SCRATCH(scratch);
    const char *name = kp_short_name(&scratch, function);
    return kp_contains_any(function, generated) ||
           (!position->file && kp_contains_any(name, libraries)) ||
           (*kernel && strcmp(name, kp_short_name(&scratch, kernel)) == 0);
}

/* Returns whether it found a line. Failing that, it names the first function past the plumbing. */
static bool choose_native(const struct chooser *chooser, const struct kp_call *call,
                          struct kp_site *site)
{
    const struct kp_timeline *timeline = chooser->timeline;
    const char *kernel = kp_launched_name(timeline, call);
    uint32_t stack = call->native_stack;
    for (int depth = 0; stack && depth < MAX_DEPTH; depth++) {
        const struct kp_frame *frame = &timeline->frames.items[stack];
        stack = frame->caller;
        const char *module = timeline->modules.items[frame->module].path;
        /* Beyond the interpreter lies whatever started it. */
        if (call->python_stack && strstr(basename(module), "python3"))
            break;
        if (!site->framework)
            site->framework = kp_framework_of(&chooser->ownership, module);
        if (kp_module_owner(&chooser->ownership, module) != KP_OWNER_USER)
            continue;
        if (!site->module)
            site->module = module;
        for (uint32_t i = 0; i < frame->position_count; i++) {
            const struct kp_position *position =
                &timeline->positions.items[frame->first_position + i];
            if (is_plumbing(position, kernel) ||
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

static struct kp_site choose(const struct chooser *chooser, const struct kp_call *call)
{
    struct kp_site site = {0};
    if (!choose_native(chooser, call, &site) && call->python_stack) {
        choose_python(chooser, call->python_stack, &site);
    } else if (site.position.function) {
        KP_SCRATCH(scratch);
        site.position.function =
            kp_intern(chooser->timeline, kp_short_name(&scratch, site.position.function));
    }
    if (site.position.file)
        site.module = NULL;
    else if (site.activity)
        site = (struct kp_site){{.function = site.activity}, NULL, site.activity, site.framework};
    enum kp_api api = chooser->timeline->functions.items[call->function].api;
    KP_EACH_FRAMEWORK (framework)
        if (!site.framework && api && framework->api == api)
            site.framework = framework;
    site.framework = site.framework ? site.framework : chooser->framework;
    return site;
}

void kp_find_sites(struct kp_sites *sites, struct kp_timeline *timeline)
{
    struct chooser chooser = {timeline, .framework = kp_framework_of_trace(timeline)};
    kp_ownership_init(&chooser.ownership, timeline);
    kp_add_site(sites, (struct kp_site){0});
    sites->of_call =
        kp_checked(reallocarray(sites->of_call, timeline->calls.count + 1, sizeof *sites->of_call));
    (void)KP_AT(sites->latest, timeline->frames.count);
    uint32_t *of_call = sites->of_call;
    KP_EACH (call, timeline->calls) {
        struct kp_known_stacks *known = &sites->latest.items[kp_stack_of(call)];
        uint64_t stacks = (uint64_t)call->python_stack << 32 | call->native_stack;
        if (known->stacks != stacks || !known->number)
            *known = (struct kp_known_stacks){stacks, kp_map_get(&sites->by_stacks, stacks)};
        if (!known->number)
            kp_map_put(&sites->by_stacks, stacks,
                       known->number = kp_add_site(sites, choose(&chooser, call)));
        *of_call++ = known->number - 1;
    }
}
