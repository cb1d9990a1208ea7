/* An OpenCL call on its way through the shim. */
#pragma once

#include "preload/core/recorder.h"
#include "preload/opencl/queues.h"

struct kp_cl_command {
    struct kp_observed_call call; /* first, so that describing it can reach the rest */
    uint64_t returned;
    struct kp_cl_queue *queue;
    cl_event event;       /* the one that the call made */
    bool is_event_shared; /* the program asked for it too */

    /* Known once the call has been described. */
    struct kp_operation_record operation; /* its kind is 0 if nothing was submitted */
    const cl_event *awaited;
    cl_uint awaited_count;
    bool waited;
};
