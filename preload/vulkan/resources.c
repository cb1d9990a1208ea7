#include "preload/vulkan/resources.h"

#include "preload/base/id_cache.h"
#include "preload/shaders/spirv.h"
#include "preload/vulkan/handlers.h"

#include <stdio.h>
#include <stdlib.h>

struct shader {
    char name[KP_NAME_SIZE];
    uint64_t hash;
    uint32_t *declarations;
    size_t count;
};

/* The object that the call has made, and put where its last argument points. */
static void *enter_made(struct kp_vk_call *call, VkObjectType type, size_t size)
{
    call->described.call.result = call->result;
    return call->result == VK_SUCCESS
               ? kp_enter_object(kp_vk_key(call, type, *(const uint64_t *)call->arguments[3]), size)
               : NULL;
}

static void *named_by(const struct kp_vk_call *call, VkObjectType type)
{
    return kp_find_object(kp_vk_key(call, type, call->arguments[1]));
}

void kp_vk_add_memory(struct kp_vk_call *call)
{
    const VkMemoryAllocateInfo *info = (const void *)call->arguments[1];
    VkMemoryPropertyFlags *flags = enter_made(call, VK_OBJECT_TYPE_DEVICE_MEMORY, sizeof *flags);
    if (!flags)
        return;
    *flags = call->device->memory.memoryTypes[info->memoryTypeIndex].propertyFlags;
    call->described.fields.bytes = info->allocationSize;
    call->described.fields.destination = *(const uint64_t *)call->arguments[3];
}

void kp_vk_drop_memory(struct kp_vk_call *call)
{
    call->described.fields.destination = call->arguments[1];
    kp_remove_object(named_by(call, VK_OBJECT_TYPE_DEVICE_MEMORY));
}

void kp_vk_add_buffer(struct kp_vk_call *call)
{
    const VkBufferUsageFlags transfers =
        VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    const VkBufferCreateInfo *info = (const void *)call->arguments[1];
    struct kp_vk_buffer *buffer = enter_made(call, VK_OBJECT_TYPE_BUFFER, sizeof *buffer);
    if (buffer)
        *buffer = (struct kp_vk_buffer){info->size, info->usage && !(info->usage & ~transfers)};
}

void kp_vk_drop_buffer(struct kp_vk_call *call)
{
    kp_remove_object(named_by(call, VK_OBJECT_TYPE_BUFFER));
}

/* Where the device's own memory can be mapped, only a buffer's use shows it to be for staging. */
static void bind(const struct kp_vk_call *call, uint64_t handle, uint64_t memory)
{
    struct kp_vk_buffer *buffer = kp_find_object(kp_vk_key(call, VK_OBJECT_TYPE_BUFFER, handle));
    const VkMemoryPropertyFlags *flags =
        kp_find_object(kp_vk_key(call, VK_OBJECT_TYPE_DEVICE_MEMORY, memory));
    if (buffer && flags)
        buffer->is_hosts =
            *flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT &&
            (buffer->only_transfers || !(*flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT));
}

void kp_vk_bind_buffer(struct kp_vk_call *call)
{
    bind(call, call->arguments[1], call->arguments[2]);
}

void kp_vk_bind_buffers(struct kp_vk_call *call)
{
    const VkBindBufferMemoryInfo *infos = (const void *)call->arguments[2];
    for (uint32_t i = 0; i < (uint32_t)call->arguments[1]; i++)
        bind(call, (uint64_t)infos[i].buffer, (uint64_t)infos[i].memory);
}

static struct shader read_shader(const VkShaderModuleCreateInfo *info)
{
    size_t count = kp_spirv_declarations(info->pCode, info->codeSize / sizeof *info->pCode);
    return (struct shader){.hash = count ? kp_hash_bytes(0, info->pCode, info->codeSize) : 0,
                           .declarations = (uint32_t *)info->pCode,
                           .count = count};
}

void kp_vk_add_shader(struct kp_vk_call *call)
{
    struct shader *shader = enter_made(call, VK_OBJECT_TYPE_SHADER_MODULE, sizeof *shader);
    if (!shader)
        return;
    kp_vk_release_shader(shader);
    *shader = read_shader((const void *)call->arguments[1]);
    size_t size = shader->count * sizeof *shader->declarations;
    uint32_t *copy = size ? malloc(size) : NULL;
    shader->declarations = copy ? memcpy(copy, shader->declarations, size) : NULL;
    shader->count = copy ? shader->count : 0;
    call->worked = true;
}

void kp_vk_release_shader(void *shader)
{
    if (shader)
        free(((struct shader *)shader)->declarations);
}

void kp_vk_drop_shader(struct kp_vk_call *call)
{
    struct shader *shader = named_by(call, VK_OBJECT_TYPE_SHADER_MODULE);
    kp_vk_release_shader(shader);
    kp_remove_object(shader);
}

static bool find_constant(const void *context, uint32_t id, uint32_t *value)
{
    const VkSpecializationInfo *info = context;
    for (uint32_t i = 0; info && i < info->mapEntryCount; i++)
        if (info->pMapEntries[i].constantID == id && info->pMapEntries[i].size == sizeof *value)
            return memcpy(value, (const char *)info->pData + info->pMapEntries[i].offset,
                          sizeof *value);
    return false;
}

static void describe_pipeline(const struct kp_vk_call *call,
                              const VkPipelineShaderStageCreateInfo *stage,
                              struct kp_vk_pipeline *pipeline)
{
    const VkShaderModuleCreateInfo *code =
        kp_vk_chained(stage->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    const struct shader *module =
        kp_find_object(kp_vk_key(call, VK_OBJECT_TYPE_SHADER_MODULE, (uint64_t)stage->module));
    struct shader shader = module ? *module : code ? read_shader(code) : (struct shader){0};
    *pipeline = (struct kp_vk_pipeline){0};
    kp_spirv_block(shader.declarations, shader.count, stage->pName,
                   (struct kp_specialisation){find_constant, stage->pSpecializationInfo},
                   pipeline->block);
    if (kp_name_part(pipeline->name, NULL, 0))
        return;
    const char *name = strcmp(stage->pName, "main") != 0 ? stage->pName : shader.name;
    pipeline->is_nameless = !*name;
    if (*name)
        snprintf(pipeline->name, KP_NAME_SIZE, "%s", name);
    else
        snprintf(pipeline->name, KP_NAME_SIZE, "shader_%08x", (uint32_t)shader.hash);
}

void kp_vk_add_pipelines(struct kp_vk_call *call)
{
    const VkComputePipelineCreateInfo *infos = (const void *)call->arguments[3];
    const uint64_t *handles = (const void *)call->arguments[5];
    call->described.call.result = call->result < 0;
    call->worked = true;
    for (uint32_t i = 0; i < (uint32_t)call->arguments[2] && call->result == VK_SUCCESS; i++) {
        struct kp_vk_pipeline *pipeline =
            kp_enter_object(kp_vk_key(call, VK_OBJECT_TYPE_PIPELINE, handles[i]), sizeof *pipeline);
        if (pipeline)
            describe_pipeline(call, &infos[i].stage, pipeline);
    }
}

void kp_vk_drop_pipeline(struct kp_vk_call *call)
{
    kp_remove_object(named_by(call, VK_OBJECT_TYPE_PIPELINE));
}

void kp_vk_name_object(struct kp_vk_call *call)
{
    const VkDebugUtilsObjectNameInfoEXT *info = (const void *)call->arguments[1];
    void *object = info->pObjectName && *info->pObjectName
                       ? kp_find_object(kp_vk_key(call, info->objectType, info->objectHandle))
                       : NULL;
    if (object && info->objectType == VK_OBJECT_TYPE_SHADER_MODULE)
        snprintf(((struct shader *)object)->name, KP_NAME_SIZE, "%s", info->pObjectName);
    if (object && info->objectType == VK_OBJECT_TYPE_PIPELINE) {
        struct kp_vk_pipeline *pipeline = object;
        snprintf(pipeline->name, KP_NAME_SIZE, "%s", info->pObjectName);
        pipeline->is_nameless = false;
        pipeline->name_id = pipeline->shape = 0;
    }
}
