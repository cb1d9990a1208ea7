#include "analyzer/load/import/api_names.h"

#include "analyzer/util/text.h"

#include <ctype.h>
#include <string.h>

/* The first row with a part in the name, less its cuda, cu or hip, decides. */
static const struct {
    enum kp_category category;
    const char *const parts[9];
} rows[] = {
    {KP_GRAPH_LAUNCH, {"^GraphLaunch"}},
    {KP_OTHER, {"^Graph", "^Ipc", "^Profiler", "^MemAddress", "^MemMapArray"}},
    {KP_HOST_FUNCTION, {"^LaunchHostFunc", "^StreamAddCallback"}},
    {KP_LAUNCH, {"^Launch", "LaunchKernel", "LaunchCooperative"}},
    {KP_COPY, {"^Memcpy"}},
    {KP_MEMSET, {"^Memset"}},
    {KP_SYNC_DEVICE, {"^DeviceSynchronize", "^CtxSynchronize", "^ThreadSynchronize"}},
    {KP_SYNC_STREAM, {"^StreamSynchronize"}},
    {KP_SYNC_EVENT, {"^EventSynchronize"}},
    {KP_POLL_STREAM, {"^StreamQuery"}},
    {KP_POLL_EVENT, {"^EventQuery"}},
    {KP_EVENT_RECORD, {"^EventRecord", "CtxRecordEvent"}},
    {KP_STREAM_WAIT, {"^StreamWait", "CtxWaitEvent", "^WaitExternalSemaphores"}},
    {KP_EVENT_ELAPSED, {"^EventElapsedTime"}},
    {KP_CAPTURE_BEGIN, {"^StreamBeginCapture", "^StreamBeginRecapture"}},
    {KP_CAPTURE_END, {"^StreamEndCapture"}},
    {KP_ALLOC, {"Malloc", "^MemAlloc", "HostAlloc", "HostRegister", "^MemCreate", "^MemMap"}},
    {KP_FREE, {"Free", "HostUnregister", "^MemRelease", "^MemUnmap", "^MemPoolTrim"}},
    {KP_LOAD, {"^ModuleLoad", "^LibraryLoad", "^LinkAdd", "^LinkComplete"}},
    {KP_UNLOAD,
     {"^ModuleUnload", "^LibraryUnload", "^CtxDestroy", "^DeviceReset", "PrimaryCtxRelease",
      "PrimaryCtxReset"}},
    {KP_INIT, {"^Init", "^CtxCreate", "PrimaryCtxRetain"}},
    {KP_LOOKUP, {"^ModuleGetFunction", "^LibraryGetKernel", "^KernelGetFunction"}},
    {KP_QUERY, {"GetAttribute", "^FuncSetAttribute", "^MemGetInfo", "^Occupancy", "Properties"}},
};

struct kp_api kp_api_of(const char *name)
{
    struct kp_api api = {KP_OTHER, 0};
    if (!kp_has_prefix(name, "cu") && !kp_has_prefix(name, "hip"))
        return api;
    while (islower((unsigned char)*name))
        name++;
    for (size_t i = KP_COUNT(rows); i--;)
        if (kp_contains_any(name, rows[i].parts))
            api.category = rows[i].category;
    if (kp_contains_any(name, (const char *const[]){"Async", "^MemRelease", "^MemPoolTrim", NULL}))
        api.flags |= KP_ASYNC;
    if ((api.category == KP_ALLOC || api.category == KP_FREE) && strstr(name, "Host"))
        api.flags |= KP_PINNED;
    if (api.category == KP_ALLOC && strstr(name, "Managed"))
        api.flags |= KP_MANAGED;
    return api;
}

size_t kp_unversioned_length(const char *name)
{
    const char *suffix = strrchr(name, '_');
    size_t digits = suffix && suffix[1] == 'v' ? strspn(suffix + 2, "0123456789") : 0;
    return digits >= 4 && !suffix[2 + digits] ? (size_t)(suffix - name) : strlen(name);
}

bool kp_is_driver_name(const char *name)
{
    return kp_has_prefix(name, "cu") && isupper((unsigned char)name[2]);
}
