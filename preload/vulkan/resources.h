/* Memory, buffers, shaders and pipelines. */
#pragma once

#include "preload/shaders/naming.h"
#include "preload/vulkan/api.h"

struct kp_vk_buffer {
    uint64_t size;
    bool only_transfers;
    bool is_hosts; /* copies to and from it cross to the host */
};

struct kp_vk_pipeline {
    char name[KP_NAME_SIZE];
    bool is_nameless; /* `name` is only its shader's hash */
    uint32_t block[3];
    uint32_t name_id;        /* these are set at a recorded dispatch */
    uint32_t grid[3], shape; /* the last one's */
};

void kp_vk_release_shader(void *shader);
