/* CUDA's back end, and the driver's own way of looking its functions up. */
#include "preload/base/message.h"
#include "preload/cuda/call_ids.h"
#include "preload/cuda/describe.h"
#include "preload/cuda/driver.h"
#include "preload/cuda/driver_queries.h"
#include "preload/cuda/wrappers.h"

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

static void *wrap_address(void *address);

static int resolve(resolver *real, const char *name, void **address, int version, uint64_t flags,
                   void *status)
{
    if (!real)
        return KP_DRIVER_NOT_FOUND;
    int result = real(name, address, version, flags, status);
    if (result == 0 && address && !kp_local.busy) {
        int error = errno;
        *address = wrap_address(*address);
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
static void *wrap_address(void *address)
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

KP_UNSANITIZED static bool exports(const char *name)
{
    return kp_starts_with(name, "cu") &&
           (kp_same_name(name, resolver_names[0]) || kp_same_name(name, resolver_names[1]) ||
            kp_find_call(name) >= 0);
}

static bool has_next(const char *name)
{
    return kp_next_symbol(name);
}

static void *wrap(const char *name, void *address)
{
    (void)name;
    return wrap_address(address);
}

static void *rebind(const char *name, void *address)
{
    int id = kp_find_call(name), form = kp_same_name(name, resolver_names[1]);
    void *real = id < 0 ? (void *)driver_resolvers[form] : (void *)kp_driver_entry(id);
    if (!real || (address && address != real))
        return NULL;
    return id >= 0 ? (void *)kp_private_wrappers[id]
           : form  ? (void *)private_cuGetProcAddress_v2
                   : (void *)private_cuGetProcAddress;
}

static void start(void)
{
    if (!kp_queries_init() && kp_session_abandon())
        kp_say("cannot start recording: the driver is not libcuda.so.1");
}

KP_HOT_DATA struct kp_backend kp_cuda_backend = {
    .api = KP_API_CUDA,
    .calls = kp_calls,
    .call_count = KP_CALL_COUNT,
    .start = start,
    .describe = kp_describe_call,
    .exports = exports,
    .has_next = has_next,
    .wrap = wrap,
    .rebind = rebind,
    .before_rebinding = attach,
};
