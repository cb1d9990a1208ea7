/* OpenCL's types, and the calls that kprobe makes on its own behalf. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include "preload/opencl/loader.h"

#include <CL/cl.h>
#include <CL/cl_ext.h>

/* Calls the loader's function of this name, past our wrappers, and says whether it succeeded. */
#define KP_CL_ASK(name, ...)                                                          \
    ({                                                                                \
        static kp_entry *_Atomic known;                                               \
        __typeof__(name) *function = (__typeof__(name) *)kp_cl_symbol(&known, #name); \
        function &&function(__VA_ARGS__) == CL_SUCCESS;                               \
    })

/* For the clGet...Info calls: fills a variable of the answer's exact size. */
#define KP_CL_GET(name, object, what, variable) \
    KP_CL_ASK(name, object, what, sizeof(__typeof__(variable)), &(variable), NULL)
