/* The wrappers that the layer hands out, and the back end's table. */
#include "preload/core/call_macros.h"
#include "preload/output/journal.h"
#include "preload/stacks/native/stack.h"
#include "preload/vulkan/environment.h"
#include "preload/vulkan/handlers.h"

#include <string.h>

static const struct kp_driver_call rows[] = {
#define CALL(name, count, category, flags, ...) {#name, "", category, flags},
#define ALSO(name, word, category) {#name " (" word ")", "", category},
#include "preload/vulkan/calls.def"
};

static const struct {
    kp_vk_handler *before, *after;
} handlers[] = {
#define CALL(name, count, category, flags, before, after) {kp_vk_##before, kp_vk_##after},
#define ALSO(...) {0},
#include "preload/vulkan/calls.def"
};

struct kp_backend kp_vulkan_backend = {
    .api = KP_API_VULKAN,
    .calls = rows,
    .call_count = KP_VK_ROWS,
    .prepare = kp_vk_ask_for_layer,
    .describe = kp_describe_as_given,
};

static void handle(kp_vk_handler *handler, struct kp_vk_call *call)
{
    if (!handler || kp_session_state == KP_STOPPED)
        return;
    uint64_t start = call->described.is_recorded ? kp_now() : 0;
    call->worked = false;
    kp_lock_objects();
    handler(call);
    kp_unlock_objects();
    if (call->worked && start)
        kp_record_own_time(start);
}

static uint64_t forward(kp_entry *entry, const uint64_t *a)
{
    typedef uint64_t widest(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                            uint64_t, uint64_t, uint64_t, uint64_t);
    return ((widest *)entry)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

static uint64_t intercept(enum kp_vk_row row, const uint64_t *arguments, const void *caller)
{
    struct kp_vk_call call = {{{&kp_vulkan_backend, .caller = caller}},
                              kp_vk_device_of((void *)arguments[0]),
                              row,
                              arguments};
    kp_open_call(&call.described, rows[row].traits & KP_VK_COMPUTES);
    handle(handlers[row].before, &call);
    kp_start_call(&call.described);
    uint64_t returned = forward(call.device->entries[row], arguments);
    kp_end_call(&call.described);
    call.result = (VkResult)returned;
    handle(handlers[row].after, &call);
    if (!(rows[row].traits & KP_VK_QUIET))
        kp_record_described(&call.described, call.row);
    kp_close_call(&call.described);
    return returned;
}

#define CALL(name, count, ...)                                                        \
    static uint64_t wrap_##name(KP_PARAMETERS_##count)                                \
    {                                                                                 \
        return intercept(KP_ROW_##name,                                               \
                         (const uint64_t[KP_VK_MAX_ARGUMENTS]){KP_ARGUMENTS_##count}, \
                         KP_RETURN_SLOT());                                           \
    }
#define ALSO(...)
#include "preload/vulkan/calls.def"

static kp_entry *const wrappers[] = {
#define CALL(name, ...) (kp_entry *)wrap_##name,
#define ALSO(...) NULL,
#include "preload/vulkan/calls.def"
};

kp_entry *kp_vk_wrapper(const char *name)
{
    for (int row = 0; row < KP_VK_ROWS; row++)
        if (strcmp(name, rows[row].name) == 0)
            return wrappers[row];
    return NULL;
}
