/* The table of OpenCL calls (calls.def). Every argument travels in an integer register or an 8-byte
 * stack slot. Files that define the wrappers must not include OpenCL's headers. */
#pragma once

#include "preload/core/backend.h"

enum kp_cl_call_id {
#define CALL(name, ...) KP_CALL_##name,
#include "preload/opencl/calls.def"
    KP_CL_CALL_COUNT
};

enum {
    KP_CL_MAX_ARGUMENTS = 14
};

enum kp_cl_trait {
    KP_CL_RETURNS_HANDLE = 1 << 29, /* or a pointer; NULL means failure */
    KP_CL_RETURNS_NOTHING = 1 << 30,
};

extern const struct kp_driver_call kp_cl_calls[];
extern struct kp_backend kp_opencl_backend;

static inline const struct kp_driver_call *kp_cl_row(enum kp_cl_call_id id)
{
    return &kp_cl_calls[id];
}

/* A status comes back in the lower half of the result. */
static inline uint64_t kp_cl_forward(kp_entry *entry, const uint64_t *a)
{
    typedef uint64_t widest(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                            uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
    return ((widest *)entry)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
                             a[11], a[12], a[13]);
}
