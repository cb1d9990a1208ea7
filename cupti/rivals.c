#include "cupti/rivals.h"

#include "cupti/subscriber.h"
#include "preload/base/local.h"
#include "preload/base/symbols.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

enum {
    NOT_INITIALIZED = 15 /* CUPTI's error */
};

/* None of them takes more, and all that they take are pointers. */
typedef int request(void *, void *, void *, void *);

static void hand_over(void)
{
    if (kp_local.busy) /* CUPTI is calling itself, or a tool that the driver has loaded */
        return;
    int error = errno;
    kp_local.busy = true;
    kp_subscriber_make_way();
    kp_local.busy = false;
    errno = error;
}

static void *export_of(const char *name);

static void *find_in(const char *library, const char *name)
{
    void *module = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (!module) {
        dlerror();
        return NULL;
    }
    void *address = kp_probe_symbol(module, name);
    dlclose(module);
    return address == export_of(name) ? NULL : address;
}

/* A CUPTI that only a plugin links to is not in the global scope. */
static request *find_next(const char *name, const void *caller)
{
    int error = errno;
    void *address = kp_probe_symbol(RTLD_NEXT, name);
    Dl_info found;
    if (!address && dladdr(caller, &found))
        address = find_in(found.dli_fname, name);
    /* After a tail call the caller is unknown. */
    static const char *const libraries[] = {"libcupti.so.13", "libcupti.so.12"};
    for (size_t i = 0; !address && i < sizeof libraries / sizeof *libraries; i++)
        address = find_in(libraries[i], name);
    errno = error;
    return (request *)address;
}

#define REQUESTS(F)                   \
    F(cuptiSubscribe)                 \
    F(cuptiSubscribe_v2)              \
    F(cuptiActivityRegisterCallbacks) \
    F(cuptiActivityRegisterTimestampCallback)

#define WRAPPERS(name)                                                 \
    KP_EXPORT request name;                                            \
    int name(void *a, void *b, void *c, void *d)                       \
    {                                                                  \
        request *next = find_next(#name, __builtin_return_address(0)); \
        hand_over();                                                   \
        return next ? next(a, b, c, d) : NOT_INITIALIZED;              \
    }                                                                  \
    static void *_Atomic found_##name;                                 \
    static int private_##name(void *a, void *b, void *c, void *d)      \
    {                                                                  \
        hand_over();                                                   \
        return ((request *)found_##name)(a, b, c, d);                  \
    }
REQUESTS(WRAPPERS)

static const struct wrappers {
    const char *name;
    request *exported, *private;
    void *_Atomic *found;
} table[] = {
#define ROW(name) {#name, name, private_##name, &found_##name},
    REQUESTS(ROW)};

KP_UNSANITIZED static const struct wrappers *wrappers_of(const char *name)
{
    for (size_t i = 0; i < sizeof table / sizeof *table; i++)
        if (kp_same_name(name, table[i].name))
            return &table[i];
    return NULL;
}

static void *export_of(const char *name)
{
    return (void *)wrappers_of(name)->exported;
}

KP_UNSANITIZED bool kp_rivals_exports(const char *name)
{
    return wrappers_of(name);
}

bool kp_rivals_has_next(const char *name)
{
    return kp_probe_symbol(RTLD_NEXT, name);
}

void *kp_rivals_rebind(const char *name, void *address)
{
    const struct wrappers *wrappers = wrappers_of(name);
    void *known = NULL;
    if (!address || address == (void *)wrappers->exported || address == (void *)wrappers->private)
        return NULL;
    atomic_compare_exchange_strong(wrappers->found, &known, address);
    return *wrappers->found == address ? (void *)wrappers->private : NULL;
}

void *kp_rivals_wrap(const char *name, void *address)
{
    void *wrapper = kp_rivals_rebind(name, address);
    if (!wrapper)
        hand_over(); /* the wrapper stands for another copy of CUPTI */
    return wrapper;
}
