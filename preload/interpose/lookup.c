#include "preload/interpose/lookup.h"

#include "cupti/attachment.h"
#include "cupti/rivals.h"
#include "cupti/subscriber.h"
#include "preload/core/recorder.h"
#include "preload/core/session.h"
#include "preload/cuda/wrappers.h"
#include "preload/interpose/deepbind.h"
#include "preload/opencl/loader.h"
#include "preload/opencl/wrappers.h"

#include <dlfcn.h>
#include <errno.h>

/* Both forms of cuGetProcAddress. The first has no `status`, and ignores ours. */
typedef int resolver(const char *name, void **address, int version, uint64_t flags, void *status);

enum {
    RESOLVER_FORMS = 2
};
static const char *const resolver_names[RESOLVER_FORMS] = {"cuGetProcAddress",
                                                           "cuGetProcAddress_v2"};
static resolver *_Atomic driver_resolvers[RESOLVER_FORMS];

static void attach(void)
{
    static atomic_bool attached;
    if (attached || !kp_driver_attach())
        return;
    for (int form = 0; form < RESOLVER_FORMS; form++)
        driver_resolvers[form] = (resolver *)kp_driver_symbol(resolver_names[form]);
    attached = true;
}

static int resolve(resolver *real, const char *name, void **address, int version, uint64_t flags,
                   void *status)
{
    if (!real)
        return KP_DRIVER_NOT_FOUND;
    int result = real(name, address, version, flags, status);
    if (result == 0 && address && !kp_local.busy) {
        int error = errno;
        *address = kp_wrap(*address);
        errno = error;
    }
    return result;
}

#define RESOLVER(name, form)                                                                   \
    KP_EXPORT resolver name;                                                                   \
    int name(const char *symbol, void **address, int version, uint64_t flags, void *status)    \
    {                                                                                          \
        return resolve((resolver *)kp_next_symbol(#name), symbol, address, version, flags,     \
                       status);                                                                \
    }                                                                                          \
    static int private_##name(const char *symbol, void **address, int version, uint64_t flags, \
                              void *status)                                                    \
    {                                                                                          \
        return resolve(driver_resolvers[form], symbol, address, version, flags, status);       \
    }

RESOLVER(cuGetProcAddress, 0)
RESOLVER(cuGetProcAddress_v2, 1)

/* One name can stand for several ABIs, so it is the address that picks the wrapper. */
void *kp_wrap(void *address)
{
    if (!address)
        return NULL;
    attach();
    if (address == (void *)driver_resolvers[0])
        return (void *)private_cuGetProcAddress;
    if (address == (void *)driver_resolvers[1])
        return (void *)private_cuGetProcAddress_v2;
    for (unsigned id = 0; id < kp_call_count; id++)
        if (address == (void *)kp_driver_entry(id))
            return (void *)kp_private_wrappers[id];
    return address;
}

static void *our_export(const char *name)
{
    int opencl_id = kp_cl_find_call(name);
    if (opencl_id >= 0)
        return (void *)kp_cl_exported_wrappers[opencl_id];
    if (name[0] != 'c' || name[1] != 'u')
        return NULL;
    for (int form = 0; form < RESOLVER_FORMS; form++)
        if (kp_same_name(name, resolver_names[form]))
            return form ? (void *)cuGetProcAddress_v2 : (void *)cuGetProcAddress;
    int id = kp_find_call(name);
    return id < 0 ? kp_rival_export(name) : (void *)kp_exported_wrappers[id];
}

/* The look-up that decides the result comes last, so that dlerror tells the caller's story. */
static void *find_driver_function(void *handle, const char *name)
{
    int error = errno;
    int opencl_id = kp_cl_find_call(name);
    void *address = kp_probe_symbol(handle, name), *wrapper = address;
    bool only_ours = address == our_export(name);
    if (only_ours)
        only_ours = opencl_id < 0 ? !kp_next_symbol(name) : !kp_cl_next_entry(opencl_id);
    else if (kp_rival_export(name))
        wrapper = kp_wrap_for_rival(name, address);
    else if (opencl_id < 0)
        wrapper = kp_wrap(address);
    else if (address && kp_cl_stands_for(opencl_id, address))
        wrapper = (void *)kp_cl_private_wrappers[opencl_id];
    errno = error;
    if (address && !only_ours)
        return wrapper;
    /* Never a tail call: from the program's own frame, RTLD_NEXT would find us again. */
    void *volatile missing = kp_real_dlsym()(only_ours ? RTLD_NEXT : handle, name);
    return missing;
}

static void *find_module_initializer(void *handle, const char *name)
{
    void *address = kp_real_dlsym()(handle, name);
    if (address) {
        int error = errno;
        kp_rebind_module(address);
        if (kp_starts_with(name, "PyInit_taichi_"))
            kp_session_expect_gpu();
        errno = error;
    }
    return address;
}

/* While CUPTI is away, nothing else would show the calls of a plugin that is bound past us. */
static void *find_in_plugin(void *handle, const char *name)
{
    int error = errno;
    kp_rebind_new_modules();
    errno = error;
    return kp_real_dlsym()(handle, name);
}

KP_UNSANITIZED kp_dlsym_function *kp_route_dlsym(void *handle, const char *name)
{
    /* cuInit, cuptiSubscribe, clFinish, PyInit_: nothing that a sanitizer asks for gets past this.
     */
    bool likely = name && (name[0] == 'P' ||
                           (name[0] == 'c' && name[1] && (name[1] == 'u' || name[2] <= 'Z')));
    if (likely && handle != RTLD_NEXT && !kp_local.busy) {
        if (our_export(name))
            return find_driver_function;
        if (handle != RTLD_DEFAULT && kp_starts_with(name, "PyInit_"))
            return find_module_initializer;
    }
    if (name && handle != RTLD_NEXT && handle != RTLD_DEFAULT && !kp_local.busy &&
        KP_PEEK(kp_attachment) == KP_DETACHED && !kp_subscriber_problem())
        return find_in_plugin;
    return kp_real_dlsym();
}
