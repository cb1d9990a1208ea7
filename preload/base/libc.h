/* The functions of libc that this library stands in front of, to see a process or module end,
 * or the program name a tool of its own. */
#pragma once

#include "preload/base/symbols.h"

// clang-format off
#define KP_LIBC_FUNCTIONS(F) \
    F(_exit) F(_Exit) F(execl) F(execle) F(execlp) F(execv) F(execve) F(execveat) F(execvp) \
    F(execvpe) F(fexecve) F(kill) F(killpg) F(sigaction) F(signal) F(sigset) F(sysv_signal) \
    F(dlclose) F(setenv) F(putenv)
// clang-format on

enum kp_libc_function {
#define KP_LIBC_ID(name) KP_LIBC_##name,
    KP_LIBC_FUNCTIONS(KP_LIBC_ID) KP_LIBC_COUNT
};

/* The next definition, or NULL if this libc has none. All are looked up when the library is loaded,
 * so that a signal handler or the child of a vfork can use them. */
void *kp_libc_next(enum kp_libc_function function);

/* Begins the definition of an export, `hook_NAME` in C, apart from whatever libc's headers say. */
#define KP_HOOK(type, name, ...)                            \
    KP_EXPORT type hook_##name(__VA_ARGS__) __asm__(#name); \
    type hook_##name(__VA_ARGS__)

#define KP_HOOK_ALIAS(alias_name, name)                                      \
    KP_EXPORT __typeof__(hook_##name) hook_##alias_name __asm__(#alias_name) \
        __attribute__((alias(#name)))

#define KP_NEXT(name) ((__typeof__(hook_##name) *)kp_libc_next(KP_LIBC_##name))
