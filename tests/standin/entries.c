/* One export for each row of the table, and both forms of cuGetProcAddress. */
#include "preload/cuda/call_ids.h"
#include "tests/standin/device.h"

#include <stdio.h>
#include <string.h>

#define CALL(name, count, ...)                                               \
    KP_EXPORT int name(KP_PARAMETERS_##count);                               \
    int name(KP_PARAMETERS_##count)                                          \
    {                                                                        \
        const uint64_t arguments[KP_MAX_ARGUMENTS] = {KP_ARGUMENTS_##count}; \
        return standin_enter(KP_CALL_##name, arguments);                     \
    }
#include "preload/cuda/calls.def"

static kp_entry *const entries[] = {
#define CALL(name, ...) (kp_entry *)(name),
#include "preload/cuda/calls.def"
};

const char *standin_call_name(unsigned id)
{
    return id < kp_call_count ? kp_calls[id].name : NULL;
}

const char *standin_call_signature(unsigned id)
{
    return kp_calls[id].signature;
}

KP_EXPORT int cuGetProcAddress(const char *name, void **address, int version, uint64_t flags);
KP_EXPORT int cuGetProcAddress_v2(const char *name, void **address, int version, uint64_t flags,
                                  int *status);
KP_EXPORT int cuDriverGetVersion(int *version);

enum {
    PER_THREAD_FLAG = 2
};

static void *find_variant(const char *name, const char *abi, const char *streams)
{
    char symbol[128];
    snprintf(symbol, sizeof symbol, "%s%s%s", name, abi, streams);
    int id = kp_find_call(symbol);
    return id < 0 ? NULL : (void *)entries[id];
}

static void *find_abi(const char *name, const char *abi, uint64_t flags)
{
    void *address = NULL;
    if (flags & PER_THREAD_FLAG)
        address = find_variant(name, abi, "_ptsz");
    if (!address && (flags & PER_THREAD_FLAG))
        address = find_variant(name, abi, "_ptds");
    return address ? address : find_variant(name, abi, "");
}

/* Where a name has two ABIs in the table, the second is taken to date from CUDA 13. */
static void *resolve(const char *name, int version, uint64_t flags)
{
    if (strcmp(name, "cuGetProcAddress") == 0)
        return version >= 12000 ? (void *)cuGetProcAddress_v2 : (void *)cuGetProcAddress;
    if (strcmp(name, "cuDriverGetVersion") == 0)
        return (void *)cuDriverGetVersion;
    void *first = find_abi(name, "", flags), *second = find_abi(name, "_v2", flags);
    return second && (!first || version >= 13000) ? second : first;
}

int cuGetProcAddress(const char *name, void **address, int version, uint64_t flags)
{
    *address = resolve(name, version, flags);
    return *address ? 0 : KP_DRIVER_NOT_FOUND;
}

int cuGetProcAddress_v2(const char *name, void **address, int version, uint64_t flags, int *status)
{
    *address = resolve(name, version, flags);
    if (status)
        *status = !*address;
    return 0;
}
