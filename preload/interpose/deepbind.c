#include "preload/interpose/deepbind.h"

#include "preload/base/forks.h"
#include "preload/interpose/lookup.h"
#include "preload/stacks/imports.h"

#include <dlfcn.h>
#include <string.h>

/* `*settled` if the loader is known to be done with this module. */
static void *replacement(const struct dl_phdr_info *module, const char *name, void *bound,
                         void *settled)
{
    bool is_dlsym = strcmp(name, "dlsym") == 0;
    const struct kp_backend *backend = kp_exporter_of(name);
    /* A lazy slot points into its own module until the first call. */
    bool lazy = (is_dlsym || backend) && kp_module_holds(module, bound);
    if (!bound || (lazy && !*(bool *)settled))
        return bound;
    if (is_dlsym)
        return lazy || bound == (void *)kp_real_dlsym() ? (void *)dlsym : bound;
    void *wrapper = backend ? backend->rebind(name, lazy ? NULL : bound) : NULL;
    return wrapper ? wrapper : bound;
}

struct search {
    const void *address;
    bool found;
};

/* A module's own dependencies follow it in the loader's list. So may a library that another thread
 * is still relocating, which is why only bound slots are touched there. */
static int visit_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    bool is_target = !search->found && kp_module_holds(module, search->address);
    search->found |= is_target;
    if (search->found)
        kp_rebind_imports(module, replacement, &is_target);
    return 0;
}

static void prepare_backends(void)
{
    KP_EACH_BACKEND (backend)
        if (backend->before_rebinding)
            backend->before_rebinding();
}

void kp_rebind_module(const void *address)
{
    prepare_backends();
    kp_each_module(visit_module, &(struct search){.address = address});
}

/* The modules that were loaded since the last look are at the end of the loader's list. */
struct news {
    unsigned long long known_loads, loads;
    size_t modules, visited;
};

static int count_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct news *news = context;
    news->loads = module->dlpi_adds;
    news->modules++;
    return news->loads == news->known_loads;
}

static int visit_if_new(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct news *news = context;
    if (++news->visited + (news->loads - news->known_loads) > news->modules)
        kp_rebind_imports(module, replacement, &(bool){false});
    return 0;
}

void kp_rebind_new_modules(void)
{
    static _Atomic unsigned long long known_loads;
    struct news news = {.known_loads = known_loads};
    if (kp_each_module(count_module, &news))
        return;
    prepare_backends();
    kp_each_module(visit_if_new, &news);
    known_loads = news.loads;
}
