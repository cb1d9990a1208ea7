#include "preload/wrappers.h"

#include "preload/call_macros.h"
#include "preload/driver.h"
#include "preload/native_stack.h"
#include "preload/recorder.h"

#define BODY(name, count, target)                                                                 \
    {                                                                                             \
        const uint64_t arguments[KP_MAX_ARGUMENTS] = {KP_ARGUMENTS_##count};                      \
        return kp_intercept(KP_CALL_##name, target(KP_CALL_##name), arguments, KP_RETURN_SLOT()); \
    }

#define CALL(name, count, ...)                                                            \
    KP_EXPORT int name(KP_PARAMETERS_##count);                                            \
    int name(KP_PARAMETERS_##count)                                                       \
        BODY(name, count, kp_next_entry) static int private_##name(KP_PARAMETERS_##count) \
            BODY(name, count, kp_driver_entry)
#include "preload/calls.def"

kp_entry *const kp_exported_wrappers[] = {
#define CALL(name, ...) (kp_entry *)(name),
#include "preload/calls.def"
};

kp_entry *const kp_private_wrappers[] = {
#define CALL(name, ...) (kp_entry *)private_##name,
#include "preload/calls.def"
};
