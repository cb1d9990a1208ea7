/* For files that define a function per row of calls.def. They must not include cuda.h, whose
 * macros rename half of the calls. */
#pragma once

#include <stdint.h>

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

#define KP_PARAMETERS_0 void
#define KP_PARAMETERS_1 uint64_t a0
#define KP_PARAMETERS_2 KP_PARAMETERS_1, uint64_t a1
#define KP_PARAMETERS_3 KP_PARAMETERS_2, uint64_t a2
#define KP_PARAMETERS_4 KP_PARAMETERS_3, uint64_t a3
#define KP_PARAMETERS_5 KP_PARAMETERS_4, uint64_t a4
#define KP_PARAMETERS_6 KP_PARAMETERS_5, uint64_t a5
#define KP_PARAMETERS_7 KP_PARAMETERS_6, uint64_t a6
#define KP_PARAMETERS_8 KP_PARAMETERS_7, uint64_t a7
#define KP_PARAMETERS_9 KP_PARAMETERS_8, uint64_t a8
#define KP_PARAMETERS_10 KP_PARAMETERS_9, uint64_t a9
#define KP_PARAMETERS_11 KP_PARAMETERS_10, uint64_t a10

#define KP_ARGUMENTS_0 0
#define KP_ARGUMENTS_1 a0
#define KP_ARGUMENTS_2 KP_ARGUMENTS_1, a1
#define KP_ARGUMENTS_3 KP_ARGUMENTS_2, a2
#define KP_ARGUMENTS_4 KP_ARGUMENTS_3, a3
#define KP_ARGUMENTS_5 KP_ARGUMENTS_4, a4
#define KP_ARGUMENTS_6 KP_ARGUMENTS_5, a5
#define KP_ARGUMENTS_7 KP_ARGUMENTS_6, a6
#define KP_ARGUMENTS_8 KP_ARGUMENTS_7, a7
#define KP_ARGUMENTS_9 KP_ARGUMENTS_8, a8
#define KP_ARGUMENTS_10 KP_ARGUMENTS_9, a9
#define KP_ARGUMENTS_11 KP_ARGUMENTS_10, a10
