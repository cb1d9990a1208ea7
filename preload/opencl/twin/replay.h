#pragma once

#include "preload/opencl/twin/objects.h"

/* A captured call, without its events. Each run fills in its queue, and where its signature has
 * one, whether it blocks. */
struct kp_cl_twin_command {
    enum kp_cl_call_id id;
    kp_entry *entry;
    uint64_t arguments[KP_CL_MAX_ARGUMENTS];
    uint64_t *host, *blocks;
    struct kp_cl_arguments kernel_arguments;
};

extern const struct kp_twin_api kp_opencl_twin;

/* The lane of one of the program's queues, which is then kept. Returns false in `alike` if it is of
 * another device or context than the first. */
unsigned kp_cl_lane_of(cl_command_queue queue, bool *alike);
