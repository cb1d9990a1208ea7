#include "preload/interpose/lookup.h"

#include "preload/base/local.h"
#include "preload/core/level.h"
#include "preload/interpose/deepbind.h"
#include "preload/stacks/modules.h"

#include <dlfcn.h>
#include <errno.h>

KP_UNSANITIZED const struct kp_backend *kp_exporter_of(const char *name)
{
    KP_EACH_BACKEND (backend)
        if (backend->exports && backend->exports(name))
            return backend;
    return NULL;
}

static bool is_ours(const void *address)
{
    struct dl_phdr_info self;
    return kp_find_module(kp_backends, &self) && kp_module_holds(&self, address);
}

/* The look-up that decides the result comes last, so that dlerror tells the caller's story. */
static void *find_wrapped_function(void *handle, const char *name)
{
    int error = errno;
    const struct kp_backend *backend = kp_exporter_of(name);
    void *address = kp_probe_symbol(handle, name), *wrapper = NULL;
    bool only_ours = false;
    if (is_ours(address))
        only_ours = !backend->has_next(name);
    else if (address)
        wrapper = backend->wrap(name, address);
    errno = error;
    if (address && !only_ours)
        return wrapper ? wrapper : address;
    /* Never a tail call: from the program's own frame, RTLD_NEXT would find us again. */
    void *volatile missing = kp_real_dlsym()(only_ours ? RTLD_NEXT : handle, name);
    return missing;
}

static void *find_module_initializer(void *handle, const char *name)
{
    void *address = kp_real_dlsym()(handle, name);
    if (!address)
        return NULL;
    int error = errno;
    kp_rebind_module(address);
    KP_EACH_BACKEND (backend)
        if (backend->notice_module)
            backend->notice_module(name, handle, address);
    errno = error;
    return address;
}

/* While the timer is away, nothing else would show the calls of a plugin that is bound past us. */
static void *find_in_plugin(void *handle, const char *name)
{
    int error = errno;
    kp_rebind_new_modules();
    errno = error;
    return kp_real_dlsym()(handle, name);
}

KP_UNSANITIZED kp_dlsym_function *kp_route_dlsym(void *handle, const char *name)
{
    if (!name || handle == RTLD_NEXT || kp_local.busy)
        return kp_real_dlsym();
    /* A sanitizer's start-up asks the global scope for libc's functions, and finds ours unaided. */
    const struct kp_backend *backend = kp_exporter_of(name);
    if (backend && (handle != RTLD_DEFAULT || backend->api))
        return find_wrapped_function;
    if (handle == RTLD_DEFAULT)
        return kp_real_dlsym();
    if (kp_starts_with(name, "PyInit_"))
        return find_module_initializer;
    return kp_session_state == KP_RECORDING && kp_level_is_timer_away() ? find_in_plugin
                                                                        : kp_real_dlsym();
}
