/* The program's buffers, and the arguments that its kernels have, from its first call on. */
#pragma once

#include "preload/opencl/api.h"
#include "preload/twin/twin.h"

struct kp_cl_argument {
    size_t size;
    void *value;    /* NULL for local memory */
    bool is_shared; /* a pointer to shared virtual memory */
};

struct kp_cl_arguments {
    struct kp_cl_argument *items;
    size_t count;
};

/* For any call that has succeeded. */
void kp_cl_note_objects(const struct kp_twin_call *call, const uint64_t *arguments,
                        uint64_t returned);

/* A copy of the kernel's arguments. It keeps the kernel, and watches the buffers among them. */
struct kp_cl_arguments kp_cl_capture_arguments(cl_kernel kernel);

/* Keeps the buffer, and has the twin copy it before its first use. */
void kp_cl_watch_buffer(cl_mem buffer);

/* Why what was captured cannot be run again, or NULL. */
extern const char *kp_cl_obstacle;
