#include "preload/cuda/wrappers.h"

#include "preload/cuda/call_ids.h"
#include "preload/cuda/driver.h"
#include "preload/cuda/intercept.h"

/* Stands between kp_forward and a function that takes an IPC handle by value. */
static int pass_handle(uint64_t output, uint64_t handle, uint64_t flags, uint64_t entry)
{
    typedef int opener(KP_PARAMETERS_KP_H3);
    return ((opener *)entry)(output, *(const struct kp_ipc_handle *)handle, flags);
}

KP_INLINE int intercept(unsigned id, const struct kp_driver_call *row, kp_entry *entry,
                        const uint64_t *arguments, const void *caller)
{
    if (row->category == KP_LAUNCH)
        return kp_intercept_launch(id, row, entry, arguments, caller);
    if (row->category == KP_QUERY || row->category == KP_LOOKUP)
        return kp_intercept_question(id, entry, arguments, caller, row->category == KP_LOOKUP);
    if (row->signature[0] && row->signature[1] == 'H' && entry) {
        const uint64_t words[KP_MAX_ARGUMENTS] = {arguments[0], arguments[1], arguments[2],
                                                  (uint64_t)entry};
        return kp_intercept(id, (kp_entry *)pass_handle, words, caller);
    }
    return kp_intercept(id, entry, arguments, caller);
}

#define BODY(name, count, target, ...)                                            \
    {                                                                             \
        static const struct kp_driver_call row = {#name, __VA_ARGS__};            \
        const uint64_t arguments[KP_MAX_ARGUMENTS] = {KP_ARGUMENTS_##count};      \
        return intercept(KP_CALL_##name, &row, target(KP_CALL_##name), arguments, \
                         KP_RETURN_SLOT());                                       \
    }

#define CALL(name, count, ...)                                                                    \
    KP_EXPORT int name(KP_PARAMETERS_##count);                                                    \
    int name(KP_PARAMETERS_##count) BODY(                                                         \
        name, count, kp_next_entry, __VA_ARGS__) static int private_##name(KP_PARAMETERS_##count) \
        BODY(name, count, kp_driver_entry, __VA_ARGS__)
#include "preload/cuda/calls.def"

kp_entry *const kp_private_wrappers[] = {
#define CALL(name, ...) (kp_entry *)private_##name,
#include "preload/cuda/calls.def"
};
