#include "analyzer/frameworks/framework.h"

#include "analyzer/util/names.h"

#include "analyzer/util/text.h"

#include <string.h>

#define ADDRESS(name) &kp_##name##_framework,
const struct kp_framework *const kp_frameworks[KP_FRAMEWORK_COUNT] = {KP_FRAMEWORKS(ADDRESS)};

const char kp_empty_capture_causes[] = "Likely causes: it found no GPU; the work ran in another "
                                       "process; or Taichi fell back to the CPU, "
                                       "where only Taichi 1.7 can be recorded.";

const struct kp_framework *kp_framework_of_site(const struct kp_site *site)
{
    static const struct kp_framework none = {.bare = true};
    return site->framework ? site->framework : &none;
}

const struct kp_framework *kp_framework_of_trace(const struct kp_timeline *timeline)
{
    const char *name = kp_property(timeline, "framework");
    KP_EACH_FRAMEWORK (framework) {
        if (name && framework->name && strcmp(name, framework->name) == 0)
            return framework;
        KP_EACH (shape, timeline->shapes)
            if (timeline->tool && shape->name && kp_contains_any(shape->name, framework->kernels))
                return framework;
    }
    return NULL;
}

const struct kp_known_code *kp_known_code_in(const char *file)
{
    KP_EACH_FRAMEWORK (framework)
        for (const struct kp_known_code *known = framework->known; file && known && known->path;
             known++)
            if (strstr(file, known->path))
                return known;
    return NULL;
}

const struct kp_known_loop *kp_known_loop_at(const struct kp_position *position)
{
    if (position->file && position->function)
        KP_EACH_FRAMEWORK (framework)
            for (const struct kp_known_loop *loop = framework->loops; loop && loop->path; loop++)
                if (strstr(position->file, loop->path) &&
                    kp_contains_any(position->function, loop->functions))
                    return loop;
    return NULL;
}

const char *kp_short_kernel_name(struct kp_pool *pool, const char *symbol)
{
    const char *name = kp_short_name(pool, symbol), *better;
    KP_EACH_FRAMEWORK (framework)
        if (framework->rename_kernel && (better = framework->rename_kernel(name, pool)))
            return better;
    return name;
}
