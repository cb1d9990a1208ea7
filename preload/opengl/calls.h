/* The table of OpenGL's calls (calls.def). Files that define the wrappers must not include its
 * headers. */
#pragma once

#include "preload/core/backend.h"

enum kp_gl_row {
#define CALL(name, ...) KP_ROW_##name,
#define ALSO(name, ...) KP_ALSO_##name,
#include "preload/opengl/calls.def"
    KP_GL_ROWS
};

enum {
    KP_GL_MAX_ARGUMENTS = 7
};

/* The driver does its own staging, and a program has no pinned memory to give it. */
enum kp_gl_trait {
    KP_GL_UPLOAD = KP_FROM_HOST | KP_PINNED | KP_ASYNC,
    KP_GL_DOWNLOAD = KP_TO_HOST | KP_PINNED,
    KP_GL_QUIET = 1 << 29,
    KP_GL_COMPUTES = 1 << 30,
};

extern struct kp_backend kp_opengl_backend;

uint64_t kp_gl_intercept(enum kp_gl_row row, kp_entry *entry, const uint64_t *arguments,
                         const void *caller);

/* For what a look-up of this name found: our wrapper, or else the same. */
void *kp_gl_wrapped(const char *name, void *address);
