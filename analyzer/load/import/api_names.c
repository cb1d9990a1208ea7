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

struct kp_call_kind kp_kind_of_call(const char *name)
{
    struct kp_call_kind kind = {.api = kp_has_prefix(name, "cu")    ? KP_API_CUDA
                                       : kp_has_prefix(name, "hip") ? KP_API_HIP
                                                                    : 0};
    if (!kind.api)
        return kind;
    while (islower((unsigned char)*name))
        name++;
    for (size_t i = KP_COUNT(rows); i--;)
        if (kp_contains_any(name, rows[i].parts))
            kind.category = rows[i].category;
    if (kp_contains_any(name, (const char *const[]){"Async", "^MemRelease", "^MemPoolTrim", NULL}))
        kind.flags |= KP_ASYNC;
    if ((kind.category == KP_ALLOC || kind.category == KP_FREE) && strstr(name, "Host"))
        kind.flags |= KP_PINNED;
    if (kind.category == KP_ALLOC && strstr(name, "Managed"))
        kind.flags |= KP_MANAGED;
    return kind;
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
