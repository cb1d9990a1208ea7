/* A runtime that compiles its language to machine code as it goes.
 *
 * Its frames lie on the native stack, in no module. They can be named only while the process lives,
 * so that is done when one is first seen. To add one, define it in a folder of its own, and list it
 * in runtime.c.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <unwind.h>

/* In place of a module's id, for a frame whose address is absolute. */
#define KP_GENERATED UINT32_MAX

struct kp_unwinder {
    __typeof__(_Unwind_Backtrace) *backtrace;
    __typeof__(_Unwind_GetIP) *address;
    __typeof__(_Unwind_GetCFA) *base;
};

struct kp_compiling_runtime {
    /* If the process runs it, and its frames can be named, it gives an unwinder that knows them. */
    bool (*detect)(struct kp_unwinder *unwinder);
    /* Whether a module holds code that it compiled earlier. */
    bool (*is_image)(const void *address);
    /* Defines the frames at this return address, inlined ones too, and returns the innermost's id;
     * `caller` if there are none. From any thread. */
    uint32_t (*define)(uint32_t caller, uintptr_t address);
    atomic_bool collects; /* garbage, just now */
};

extern struct kp_compiling_runtime *kp_compiler; /* NULL if there is none */
extern struct kp_unwinder kp_unwinder;
