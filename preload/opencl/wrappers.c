#include "preload/opencl/wrappers.h"

#include "preload/core/call_macros.h"
#include "preload/opencl/intercept.h"
#include "preload/opencl/loader.h"
#include "preload/stacks/native/stack.h"

#define KP_PARAMETERS_12 KP_PARAMETERS_11, uint64_t a11
#define KP_PARAMETERS_13 KP_PARAMETERS_12, uint64_t a12
#define KP_PARAMETERS_14 KP_PARAMETERS_13, uint64_t a13
#define KP_ARGUMENTS_12 KP_ARGUMENTS_11, a11
#define KP_ARGUMENTS_13 KP_ARGUMENTS_12, a12
#define KP_ARGUMENTS_14 KP_ARGUMENTS_13, a13

#define BODY(name, count, target)                                                 \
    {                                                                             \
        uint64_t arguments[KP_CL_MAX_ARGUMENTS] = {KP_ARGUMENTS_##count};         \
        return kp_cl_intercept(KP_CALL_##name, target(KP_CALL_##name), arguments, \
                               KP_RETURN_SLOT());                                 \
    }

#define CALL(name, count, ...)                      \
    KP_EXPORT uint64_t name(KP_PARAMETERS_##count); \
    uint64_t name(KP_PARAMETERS_##count) BODY(name, count, kp_cl_next_entry)
#include "preload/opencl/calls.def"

#define CALL(name, count, ...) \
    static uint64_t private_##name(KP_PARAMETERS_##count) BODY(name, count, kp_cl_loader_entry)
#include "preload/opencl/calls.def"

kp_entry *const kp_cl_private_wrappers[] = {
#define CALL(name, ...) (kp_entry *)private_##name,
#include "preload/opencl/calls.def"
};
