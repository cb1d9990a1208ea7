/* The OpenGL back end. A context is a stream. Our own calls never raise an error, and never ask for
 * one, which would take it from the program. */
#pragma once

#include "preload/opengl/calls.h"
#include "preload/shaders/calls.h"
#include "preload/shaders/clock.h"
#include "preload/shaders/registry.h"

#include <GL/glcorearb.h>

/* Each with its type's name, and the suffix that it has in OpenGL ES. */
#define KP_GL_HELPERS(HELPER)                            \
    HELPER(glGetString, GLGETSTRING, "")                 \
    HELPER(glGetStringi, GLGETSTRINGI, "")               \
    HELPER(glGetIntegerv, GLGETINTEGERV, "")             \
    HELPER(glGetInteger64v, GLGETINTEGER64V, "")         \
    HELPER(glGetProgramiv, GLGETPROGRAMIV, "")           \
    HELPER(glGetObjectLabel, GLGETOBJECTLABEL, "")       \
    HELPER(glGenQueries, GLGENQUERIES, "")               \
    HELPER(glGetQueryiv, GLGETQUERYIV, "")               \
    HELPER(glGetQueryObjectuiv, GLGETQUERYOBJECTUIV, "") \
    HELPER(glQueryCounter, GLQUERYCOUNTER, "EXT")        \
    HELPER(glGetQueryObjectui64v, GLGETQUERYOBJECTUI64V, "EXT")

/* All of it is under the registry's lock. */
struct kp_gl_context {
    struct kp_gl_context *next;
    uint64_t handle, display;
    kp_entry *maker; /* the function that made it current, beside which its own are found */
    bool is_egl, is_current, is_destroyed;
    GLuint program;

    /* The rest is set at its first recorded call. */
    bool is_known, is_cpu, has_labels, has_query_buffers;
#define KP_GL_MEMBER(name, type, ...) PFN##type##PROC name;
    KP_GL_HELPERS(KP_GL_MEMBER)
#undef KP_GL_MEMBER
    uint32_t ordinal, stream;
    unsigned timestamp_bits; /* 0 if it cannot be timed */
    struct kp_gpu_clock clock;
    struct kp_gl_timers *timers;
};

struct kp_gl_call {
    struct kp_described_call described;
    struct kp_gl_context *context; /* NULL if the thread has none */
    enum kp_gl_row row;            /* a handler may move it on to its ALSO row */
    kp_entry *entry;
    const uint64_t *arguments;
    uint64_t returned;
    bool stamped; /* a timestamp has gone before the command */
    bool worked;  /* a handler did enough for it to count as our own time */
};

/* They run before or after the driver's function, under the registry's lock. Those of a QUIET row
 * always do; the others only if the call is recorded, and so has a context. */
typedef void kp_gl_handler(struct kp_gl_call *call);

#define CALL(name, count, category, flags, before, after) \
    kp_gl_handler kp_gl_##before, kp_gl_##after;
#define ALSO(...)
// NOLINTBEGIN(readability-redundant-declaration)
#include "preload/opengl/calls.def"
// NOLINTEND(readability-redundant-declaration)

#define kp_gl_none NULL

extern __thread struct kp_gl_context *kp_gl_current __attribute__((tls_model("initial-exec")));

/* Learns what the context can do, and defines it in the trace. Not under the lock. */
void kp_gl_get_to_know(struct kp_gl_context *context);

/* Records the launches of a framework's kernel, if it has just linked a part of one. Not under the
 * lock. */
void kp_gl_announce(uint64_t program, const void *caller);
