/* For files that define a function for each row of calls.def. They must not include cuda.h, whose
 * macros rename half of the calls. */
#pragma once

#include "preload/core/call_macros.h"

enum kp_call_id {
#define CALL(name, ...) KP_CALL_##name,
#include "preload/cuda/calls.def"
    KP_CALL_COUNT
};

struct kp_ipc_handle {
    char bytes[64];
};

/* The argument counts of calls whose second argument is an IPC handle. */
enum {
    KP_H2 = 2,
    KP_H3 = 3
};

#define KP_PARAMETERS_KP_H2 uint64_t a0, struct kp_ipc_handle a1
#define KP_PARAMETERS_KP_H3 KP_PARAMETERS_KP_H2, uint64_t a2
#define KP_ARGUMENTS_KP_H2 a0, (uint64_t)&a1
#define KP_ARGUMENTS_KP_H3 KP_ARGUMENTS_KP_H2, a2
