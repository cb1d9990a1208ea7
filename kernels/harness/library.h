/* Calls into libraries that are loaded at run time, so that none is needed to build or to start. */
#pragma once

#include "kernels/harness/harness.h"

struct kp_library {
    const char *files[3]; /* to try in order; ends with NULL */
    const char *remedy;   /* for when none is there */
    void *handle;
};

/* Skips the contestant if the library or the function is missing. */
void *kp_find_function(struct kp_library *library, const char *name);

/* A header may rename a function to its current ABI, and the expansion then gives the symbol. */
#define KP_QUOTE(name) #name
#define KP_FUNCTION(library, function)                             \
    __extension__({                                                \
        static __typeof__(function) *entry;                        \
        if (!entry)                                                \
            entry = kp_find_function(library, KP_QUOTE(function)); \
        entry;                                                     \
    })

/* For functions that return 0 on success. */
#define KP_CALL(library, function, ...) \
    kp_check((int)KP_FUNCTION(library, function)(__VA_ARGS__), #function)

static inline void kp_check(int status, const char *function)
{
    if (status)
        kp_give_up("%s failed with error %d", function, status);
}
