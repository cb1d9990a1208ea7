/* Command buffers: what each holds since it was last begun. */
#pragma once

#include "preload/vulkan/api.h"

enum {
    KP_VK_LABEL_DEPTH = 8
};

/* A command that has a timestamp before it and after it. */
struct kp_vk_work {
    struct kp_operation_record operation;
    uint32_t stamps[2]; /* their places among the recording's */
};

/* A submission of a recording, whose timestamps are still to be read. */
struct kp_vk_run {
    struct kp_vk_queue *queue; /* NULL if there is none */
    struct kp_vk_recording *next;
    uint64_t batch, time;
    uint32_t correlation; /* the submit's */
    bool is_repeat;
};

struct kp_vk_recording {
    struct kp_vk_device *device;
    VkCommandBuffer handle;
    struct kp_vk_recording *next, **link; /* in its pool's list */
    uint32_t family;
    bool is_protected;

    /* From here on, all is zeroed when it is begun. */
    VkCommandBufferUsageFlags usage;
    uint64_t pipeline, submissions;
    uint32_t labels[KP_VK_LABEL_DEPTH], depth;
    bool has_work, draws;
    bool ends_in_stamp; /* with no barrier since */
    struct {
        struct kp_vk_work *items;
        size_t count;
    } work;
    struct {
        VkCommandBuffer *items;
        size_t count;
    } secondaries;
    struct kp_vk_stamps *stamps; /* the latest first */
    uint32_t stamp_count;
    struct kp_vk_run run;
};

struct kp_vk_recording *kp_vk_recording_of(const struct kp_vk_call *call, uint64_t handle);

/* Gives back all that it holds. Its last run must be over. */
void kp_vk_release_recording(struct kp_vk_recording *recording);
