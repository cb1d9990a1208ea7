#include "kernels/vulkan/backend.h"

#include "kernels/harness/library.h"
#include "kernels/spirv/shaders.h"

#include <string.h>
#include <vulkan/vulkan_core.h>

enum {
    MOST_LISTED = 16,
    BATCH = 128, /* launches in a command buffer; the host records one while the other runs */
    ARRAYS = KP_INPUTS + 1,
};

struct array {
    const struct kp_array *host;
    VkBuffer buffer, staging;
    void *mapped;
};

static struct kp_library loader = {
    {"libvulkan.so.1"}, "install libvulkan1, and mesa-vulkan-drivers for the CPU", NULL};
static VkPhysicalDevice physical;
static VkPhysicalDeviceProperties properties;
static VkDevice device;
static VkQueue queue;
static VkDescriptorSet set;
static VkPipelineLayout layout;
static VkPipeline pipeline;
static struct array arrays[ARRAYS], *output = &arrays[KP_INPUTS];

static struct {
    VkCommandBuffer commands;
    VkFence fence;
    bool is_running;
} batches[2], *batch = batches;
static unsigned recorded; /* commands in that batch */

#define VK(function) KP_FUNCTION(&loader, function)
#define CALL(function, ...) KP_CALL(&loader, function, __VA_ARGS__)
#define INFO(type, name, ...) (&(type){VK_STRUCTURE_TYPE_##name, __VA_ARGS__})

static void choose_device(void)
{
    VkInstance instance;
    VkPhysicalDevice all[MOST_LISTED];
    uint32_t count = MOST_LISTED;
    if (VK(vkCreateInstance)(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO), NULL, &instance) ||
        VK(vkEnumeratePhysicalDevices)(instance, &count, all) < 0 || !count)
        kp_skip("there is no Vulkan device; install mesa-vulkan-drivers for the CPU, or the GPU's "
                "driver");
    for (uint32_t i = count; i--;) {
        VK(vkGetPhysicalDeviceProperties)(all[i], &properties);
        physical =
            physical && properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? physical : all[i];
    }
    VK(vkGetPhysicalDeviceProperties)(physical, &properties);
}

static void make_device(void)
{
    VkQueueFamilyProperties families[MOST_LISTED];
    uint32_t count = MOST_LISTED, family = 0;
    VK(vkGetPhysicalDeviceQueueFamilyProperties)(physical, &count, families);
    while (family + 1 < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        family++;
    VkPhysicalDeviceFeatures features;
    VK(vkGetPhysicalDeviceFeatures)(physical, &features);
    if (kp_problem.doubles && !features.shaderFloat64)
        kp_skip("the Vulkan device has no float64");
    CALL(vkCreateDevice, physical,
         INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
              .pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = family, .queueCount = 1,
                                        .pQueuePriorities = &(float){1}),
              .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderFloat64 = kp_problem.doubles}),
         NULL, &device);
    VK(vkGetDeviceQueue)(device, family, 0, &queue);
    VkCommandPool pool;
    CALL(vkCreateCommandPool, device,
         INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO,
              .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, .queueFamilyIndex = family),
         NULL, &pool);
    for (int i = 0; i < 2; i++) {
        CALL(vkAllocateCommandBuffers, device,
             INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
                  .commandBufferCount = 1),
             &batches[i].commands);
        CALL(vkCreateFence, device, INFO(VkFenceCreateInfo, FENCE_CREATE_INFO), NULL,
             &batches[i].fence);
    }
}

/* The first type that has all of `wanted`, or else all of `needed`. */
static uint32_t memory_type(uint32_t allowed, VkMemoryPropertyFlags needed,
                            VkMemoryPropertyFlags wanted)
{
    VkPhysicalDeviceMemoryProperties memory;
    VK(vkGetPhysicalDeviceMemoryProperties)(physical, &memory);
    for (int choice = 0; choice < 2; choice++, wanted = needed)
        for (uint32_t type = 0; type < memory.memoryTypeCount; type++)
            if (allowed >> type & 1 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted)
                return type;
    kp_skip("the Vulkan device has no memory of the kind needed");
}

/* One that is mapped is for staging. */
static VkBuffer make_buffer(size_t bytes, void **mapped)
{
    const VkMemoryPropertyFlags host =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkBuffer buffer;
    CALL(vkCreateBuffer, device,
         INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = bytes,
              .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                       (mapped ? 0 : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)),
         NULL, &buffer);
    VkMemoryRequirements needs;
    VK(vkGetBufferMemoryRequirements)(device, buffer, &needs);
    uint32_t type =
        mapped ? memory_type(needs.memoryTypeBits, host, host | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
               : memory_type(needs.memoryTypeBits, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    VkDeviceMemory memory;
    if (bytes > properties.limits.maxStorageBufferRange ||
        VK(vkAllocateMemory)(
            device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, NULL, needs.size, type), NULL,
            &memory))
        kp_give_up("the Vulkan device cannot hold the arrays; try a smaller size");
    CALL(vkBindBufferMemory, device, buffer, memory, 0);
    if (mapped)
        CALL(vkMapMemory, device, memory, 0, VK_WHOLE_SIZE, 0, mapped);
    return buffer;
}

static void bind_arrays(void)
{
    const VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding bindings[ARRAYS];
    for (uint32_t i = 0; i < ARRAYS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayout set_layout;
    CALL(vkCreateDescriptorSetLayout, device,
         INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL, 0, ARRAYS,
              bindings),
         NULL, &set_layout);
    CALL(vkCreatePipelineLayout, device,
         INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &set_layout, 1,
              &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, 2 * sizeof(uint32_t)}),
         NULL, &layout);
    VkDescriptorPool pool;
    CALL(vkCreateDescriptorPool, device,
         INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, 1, 1,
              &(VkDescriptorPoolSize){storage, ARRAYS}),
         NULL, &pool);
    CALL(
        vkAllocateDescriptorSets, device,
        INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, NULL, pool, 1, &set_layout),
        &set);
    for (uint32_t i = 0; i < ARRAYS; i++) {
        struct array *array = &arrays[i];
        array->host = i < KP_INPUTS ? &kp_problem.inputs[i] : &kp_problem.output;
        if (!array->host->bytes)
            continue;
        array->buffer = make_buffer(array->host->bytes, NULL);
        array->staging = make_buffer(array->host->bytes, &array->mapped);
        const VkDescriptorBufferInfo whole = {array->buffer, 0, VK_WHOLE_SIZE};
        VK(vkUpdateDescriptorSets)
        (device, 1,
         INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, NULL, set, i, 0, 1, storage, NULL,
              &whole),
         0, NULL);
    }
}

void kp_vulkan_use(const char *name, const uint32_t *code, size_t bytes, unsigned width,
                   unsigned height)
{
    const VkPhysicalDeviceLimits *limits = &properties.limits;
    if (width > limits->maxComputeWorkGroupSize[0] || height > limits->maxComputeWorkGroupSize[1] ||
        width * height > limits->maxComputeWorkGroupInvocations)
        kp_give_up("the Vulkan device cannot run so large a block");
    const uint32_t block[] = {width, height};
    const VkSpecializationMapEntry places[] = {{0, 0, sizeof *block},
                                               {1, sizeof *block, sizeof *block}};
    VkShaderModule module;
    CALL(vkCreateShaderModule, device,
         INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, NULL, 0, bytes, code), NULL,
         &module);
    CALL(vkCreateComputePipelines, device, VK_NULL_HANDLE, 1,
         INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
              .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, NULL, 0,
                        VK_SHADER_STAGE_COMPUTE_BIT, module, name,
                        &(VkSpecializationInfo){2, places, sizeof block, block}}),
         NULL, &pipeline);
}

static void await_batch(void)
{
    if (batch->is_running) {
        CALL(vkWaitForFences, device, 1, &batch->fence, VK_TRUE, UINT64_MAX);
        CALL(vkResetFences, device, 1, &batch->fence);
    }
    batch->is_running = false;
}

static VkCommandBuffer next_command(void)
{
    if (recorded++)
        return batch->commands;
    batch = &batches[batch == batches];
    await_batch();
    const uint32_t sizes[] = {(uint32_t)kp_problem.rows, (uint32_t)kp_problem.columns};
    CALL(vkBeginCommandBuffer, batch->commands,
         INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO,
              .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT));
    VK(vkCmdBindPipeline)(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    VK(vkCmdBindDescriptorSets)
    (batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    VK(vkCmdPushConstants)
    (batch->commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof sizes, sizes);
    return batch->commands;
}

static void bar(VkPipelineStageFlags before, VkPipelineStageFlags after)
{
    VK(vkCmdPipelineBarrier)
    (batch->commands, before, after, 0, 1,
     INFO(VkMemoryBarrier, MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
          VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT),
     0, NULL, 0, NULL);
}

static void submit(void)
{
    CALL(vkEndCommandBuffer, batch->commands);
    CALL(vkQueueSubmit, queue, 1,
         INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1,
              .pCommandBuffers = &batch->commands),
         batch->fence);
    batch->is_running = true;
    recorded = 0;
}

static void finish(void)
{
    if (recorded)
        submit();
    await_batch();
}

void kp_vulkan_launch(size_t width, size_t height)
{
    VK(vkCmdDispatch)(next_command(), (uint32_t)width, (uint32_t)height, 1);
    bar(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT);
    if (recorded >= BATCH)
        submit();
}

static void copy(VkBuffer from, VkBuffer to, size_t bytes)
{
    VK(vkCmdCopyBuffer)(next_command(), from, to, 1, &(VkBufferCopy){.size = bytes});
    bar(VK_PIPELINE_STAGE_TRANSFER_BIT,
        VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT);
}

static void upload(void)
{
    for (const struct array *array = arrays; array < arrays + KP_INPUTS && array->buffer; array++) {
        memcpy(array->mapped, array->host->host, array->host->bytes);
        copy(array->staging, array->buffer, array->host->bytes);
    }
    finish();
}

static void read_back(void)
{
    if (!output->buffer)
        return;
    copy(output->buffer, output->staging, kp_problem.output.bytes);
    finish();
    memcpy(kp_problem.output.host, output->mapped, kp_problem.output.bytes);
}

void kp_vulkan_read_input(void)
{
    output = arrays;
}

/* Every command buffer binds a pipeline, so there is one from the start. */
static const char *open_device(const struct kp_contestant *contestant)
{
    (void)contestant;
    choose_device();
    make_device();
    bind_arrays();
    kp_vulkan_use("empty", empty_float, sizeof empty_float, 1, 1);
    upload();
    return properties.deviceName;
}

const struct kp_backend kp_vulkan = {open_device, upload, read_back, finish};
