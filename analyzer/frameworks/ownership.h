/* Tells the user's code from frameworks and the system, by path alone. */
#pragma once

#include "analyzer/frameworks/framework.h"

/* From the least to the most likely to hold the line that the user would change. */
enum kp_owner {
    KP_OWNER_GENERATED, /* code that no one wrote, and no one can open */
    KP_OWNER_SYSTEM,    /* also the GPU frameworks */
    KP_OWNER_PACKAGE,   /* any other installed package */
    KP_OWNER_ANONYMOUS, /* "<string>" under `python -c`: the user's, unless it was generated */
    KP_OWNER_USER,
};

/* A framework outside site-packages is known by the folder that its native code came from. */
struct kp_ownership {
    struct {
        const char *path;
        size_t size;
    } roots[KP_FRAMEWORK_COUNT];
    bool runs_string;                  /* the program was given on the command line */
    const struct kp_framework *traced; /* see kp_framework_of_trace */
};

void kp_ownership_init(struct kp_ownership *ownership, const struct kp_timeline *timeline);

enum kp_owner kp_module_owner(const struct kp_ownership *ownership, const char *path);
enum kp_owner kp_python_owner(const struct kp_ownership *ownership, const char *file);
enum kp_owner kp_native_source_owner(const char *file);

/* Whether the module is Python's executable or its library. */
bool kp_is_interpreter(const char *path);

/* Whether the module is one of the GPU vendor's. */
bool kp_is_vendors(const char *path);

bool kp_is_recorder(const char *path);

/* The name by which users know the library that a file or module of someone else's is part of. */
const char *kp_package_of(const struct kp_ownership *ownership, const char *path, bool native,
                          struct kp_pool *pool);

/* Whether that is a language's own library, or generated code that names no maker. */
bool kp_is_standard(const char *package);

/* For each of the timeline's modules, whether it may be the user's own. */
bool *kp_find_own_modules(const struct kp_timeline *timeline, struct kp_pool *pool);

/* The framework that a module or Python file belongs to; NULL if none. */
const struct kp_framework *kp_framework_of(const struct kp_ownership *ownership, const char *path);

/* Likewise for a native source file. */
const struct kp_framework *kp_framework_of_source(const char *file);

enum {
    KP_MOST_OWN_PATHS = 32
};

/* From then on, only sources whose paths hold this or another such part are the user's. Returns
 * false if there are too many. */
bool kp_declare_own(const char *part);
