#include "analyzer/model/sites.h"

#include "analyzer/model/cells.h"

#include <string.h>

static uint64_t key_of(const struct kp_site *site)
{
    const struct kp_position *position = &site->position;
    return position->file ? kp_mix(kp_mix((uintptr_t)position->file, position->line),
                                   (uintptr_t)site->activity)
                          : kp_mix((uintptr_t)site->module, (uintptr_t)position->function);
}

uint32_t kp_add_site(struct kp_sites *sites, struct kp_site site)
{
    uint32_t number = kp_map_number(&sites->by_position, key_of(&site));
    if (number > sites->all.count)
        KP_PUSH(sites->all, site);
    else if (!sites->all.items[number - 1].framework)
        sites->all.items[number - 1].framework = site.framework;
    return number;
}

void kp_sites_deinit(struct kp_sites *sites)
{
    free(sites->all.items);
    free(sites->of_call);
    free(sites->waiter_of_call);
    free(sites->latest.items);
    kp_map_deinit(&sites->by_stacks);
    kp_map_deinit(&sites->by_position);
}

const char *kp_site_label(struct kp_pool *pool, const struct kp_site *site)
{
    if (site->position.file)
        return kp_format(
            pool, site->activity ? "%s%s%u (%s)" : "%s%s%u", basename(site->position.file),
            kp_is_cell(site->position.file) ? ", line " : ":", site->position.line, site->activity);
    if (site->activity)
        return site->activity;
    if (site->module && site->position.function)
        return kp_format(pool, "%s in %s", site->position.function, basename(site->module));
    return site->module ? basename(site->module) : "unknown line";
}
