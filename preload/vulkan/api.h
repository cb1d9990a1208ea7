/* The Vulkan back end is a layer: the loader finds it through the manifest beside this library.
 *
 * Work has three moments. Recording a command is its launch, with the line that did so. A submit
 * releases it, and the device then runs it. A command buffer that is submitted again is a graph.
 */
#pragma once

#include "preload/shaders/calls.h"
#include "preload/shaders/clock.h"
#include "preload/shaders/registry.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

enum kp_vk_row {
#define CALL(name, ...) KP_ROW_##name,
#define ALSO(name, ...) KP_ALSO_##name,
#include "preload/vulkan/calls.def"
    KP_VK_ROWS
};

enum kp_vk_trait {
    KP_VK_QUIET = 1 << 29,
    KP_VK_COMPUTES = 1 << 30,
};

enum {
    KP_VK_MAX_ARGUMENTS = 11,
    KP_VK_FAMILIES = 32, /* of queues; later ones are not timed */
};

/* The functions that we call for ourselves. */
#define KP_VK_HELPERS(HELPER)   \
    HELPER(vkGetDeviceProcAddr) \
    HELPER(vkDestroyDevice)     \
    HELPER(vkCreateQueryPool)   \
    HELPER(vkDestroyQueryPool)  \
    HELPER(vkCmdResetQueryPool) \
    HELPER(vkCmdWriteTimestamp) \
    HELPER(vkGetFenceStatus) HELPER(vkGetQueryPoolResults) HELPER(vkGetCalibratedTimestampsEXT)

/* Entries are never freed or unlinked, so that each call finds its own with no lock. */
struct kp_vk_device {
    struct kp_vk_device *next;
    void *_Atomic key; /* the loader's table, which its queues and command buffers also point to */
    VkDevice handle;
    kp_entry *entries[KP_VK_ROWS];
#define KP_VK_MEMBER(name) PFN_##name name;
    KP_VK_HELPERS(KP_VK_MEMBER)
#undef KP_VK_MEMBER
    char name[VK_MAX_PHYSICAL_DEVICE_NAME_SIZE];
    uint32_t version;
    bool is_cpu;
    VkPhysicalDeviceMemoryProperties memory;
    uint8_t timestamp_bits[KP_VK_FAMILIES]; /* 0 where we cannot time */

    /* The rest is under the registry's lock. */
    uint32_t ordinal; /* 0 until it is in the trace */
    struct kp_gpu_clock clock;
    struct kp_vk_queue *queues;
    struct kp_vk_stamps *spare_stamps;
    size_t stamp_pools;
    bool resubmits; /* the program has submitted a command buffer twice */
};

struct kp_vk_queue {
    struct kp_vk_queue *next;
    VkQueue handle;
    uint32_t family, stream;
    uint64_t done_at;                        /* when a wait showed that, or 0 */
    uint64_t submitted, done;                /* counts of batches */
    struct kp_vk_recording *oldest, *newest; /* whose timestamps are still to be read */
};

struct kp_vk_call {
    struct kp_described_call described;
    struct kp_vk_device *device;
    enum kp_vk_row row; /* a handler may move it on to its ALSO row */
    const uint64_t *arguments;
    VkResult result;                 /* garbage if the function returns nothing */
    struct kp_vk_recording *stamped; /* if a timestamp has gone before the command */
    bool worked;                     /* a handler did enough for it to count as our own time */
};

static inline struct kp_object_key kp_vk_key(const struct kp_vk_call *call, VkObjectType type,
                                             uint64_t handle)
{
    return (struct kp_object_key){call->device, type, handle};
}

/* The structure of this type in a pNext chain, or NULL. */
static inline const void *kp_vk_chained(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

extern struct kp_backend kp_vulkan_backend;

/* For a device, a queue or a command buffer. */
struct kp_vk_device *kp_vk_device_of(const void *handle);

/* Our wrapper for a function, or NULL. */
kp_entry *kp_vk_wrapper(const char *name);
