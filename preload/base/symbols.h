/* Finding other libraries' functions by name. */
#pragma once

#include <stdbool.h>

#define KP_EXPORT __attribute__((visibility("default")))

/* For what a sanitizer's own start-up runs, by calling dlsym, before it can check anything. */
#define KP_UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

/* A function, whatever its true prototype. */
typedef void kp_entry(void);

typedef void *kp_dlsym_function(void *handle, const char *name);

/* libc's dlsym. Code in this library must call it this way, since `dlsym` is our own. */
kp_dlsym_function *kp_real_dlsym(void);

/* As dlsym, but leaves no error behind for the program's dlerror. */
void *kp_probe_symbol(void *handle, const char *name);

/* These two call nothing in libc. */
KP_UNSANITIZED static inline bool kp_same_name(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

KP_UNSANITIZED static inline bool kp_starts_with(const char *text, const char *prefix)
{
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return !*prefix;
}
