/* What is known of each queue and device.
 *
 * Entries are never freed or unlinked, so that callbacks and forked children can look them up with
 * no lock. A handle that is used again takes over its old entry.
 */
#pragma once

#include "preload/opencl/api.h"
#include "preload/opencl/device_clock.h"

enum {
    KP_CL_LANES = 8,
    KP_CL_MAX_PROPERTIES = 32, /* words in the list that a queue is made with, its 0 included */
};

struct kp_cl_device {
    cl_device_id handle;
    struct kp_cl_device *next;
    uint32_t ordinal;
    bool shares_host_memory;
    atomic_bool is_defined;          /* in the trace */
    struct kp_cl_device_clock clock; /* the collector's */
};

/* What the program asked for, of a queue to which we added profiling. */
struct kp_cl_request {
    bool has_list;
    cl_queue_properties list[KP_CL_MAX_PROPERTIES];
};

struct kp_cl_queue {
    cl_command_queue handle;
    struct kp_cl_queue *next;
    struct kp_cl_device *device;
    _Atomic int references; /* the program's */
    _Atomic uint32_t stream;
    bool is_profiled, is_unordered, is_disguised;
    struct kp_cl_request request;
    uint64_t lane_ends[KP_CL_LANES]; /* the collector's */
};

/* Asks about a valid queue that is new to us. `request` is NULL unless we added profiling. Returns
 * NULL if that fails. */
struct kp_cl_queue *kp_cl_learn_queue(cl_command_queue handle, const struct kp_cl_request *request);

/* Each returns NULL for an unknown handle, and the second also for one that the program released:
 * an extension that we do not wrap may since have made another queue there. */
struct kp_cl_queue *kp_cl_known_queue(cl_command_queue handle);
struct kp_cl_queue *kp_cl_live_queue(cl_command_queue handle);

void kp_cl_each_live_queue(void (*visit)(cl_command_queue handle));

void kp_cl_retain_queue(cl_command_queue handle);

/* Says whether this is the program's last reference. */
bool kp_cl_release_queue(cl_command_queue handle);

/* Defines the queue and its device in the trace, the first time. */
uint32_t kp_cl_stream_id(struct kp_cl_queue *queue);
