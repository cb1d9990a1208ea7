/* vulkan SCENARIO: adds two vectors in each of 50 steps, in some way that programs do. */
#include "kernels/spirv/shaders.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

#define INFO(type, name, ...) (&(type){VK_STRUCTURE_TYPE_##name, __VA_ARGS__})
#define MUST(call) ((call) == VK_SUCCESS ? (void)0 : (fputs(#call "\n", stderr), exit(1)))
#define FIND(name) ((PFN_##name)vkGetInstanceProcAddr(instance, #name))

enum {
    STEPS = 50,
    COUNT = 256,
    BYTES = COUNT * sizeof(float)
};

static VkInstance instance;
static VkDevice device;
static VkQueue queue;
static VkCommandPool pool;
static VkFence fence;
static VkBuffer buffers[3];
static float *mapped[3];
static VkDescriptorSet set;
static VkPipelineLayout layout;
static VkPipeline pipeline;

static void open_device(void)
{
    const char *debugging = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    MUST(vkCreateInstance(
        INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO, NULL, 0,
             INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3), 0, NULL,
             1, &debugging),
        NULL, &instance));
    VkPhysicalDevice physical;
    vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical);
    void *features = INFO(VkPhysicalDeviceVulkan13Features, PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                          INFO(VkPhysicalDeviceVulkan12Features,
                               PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = 1),
                          .synchronization2 = 1, .dynamicRendering = 1);
    MUST(vkCreateDevice(
        physical,
        INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, features, 0, 1,
             INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, NULL, 0, 0, 1, &(float){1})),
        NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    MUST(vkCreateCommandPool(device,
                             INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, NULL,
                                  VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT),
                             NULL, &pool));
    MUST(vkCreateFence(device, INFO(VkFenceCreateInfo, FENCE_CREATE_INFO), NULL, &fence));
}

/* Mesa's CPU device has one kind of memory, which can be mapped. */
static void make_buffers(void)
{
    const VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding bindings[3];
    for (uint32_t i = 0; i < 3; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool sets;
    MUST(vkCreateDescriptorSetLayout(device,
                                     INFO(VkDescriptorSetLayoutCreateInfo,
                                          DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL, 0, 3, bindings),
                                     NULL, &set_layout));
    MUST(vkCreatePipelineLayout(device,
                                INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, NULL,
                                     0, 1, &set_layout, 1,
                                     &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, 8}),
                                NULL, &layout));
    MUST(vkCreateDescriptorPool(device,
                                INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, NULL,
                                     0, 1, 1, &(VkDescriptorPoolSize){storage, 3}),
                                NULL, &sets));
    MUST(vkAllocateDescriptorSets(
        device,
        INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, NULL, sets, 1, &set_layout),
        &set));
    for (uint32_t i = 0; i < 3; i++) {
        VkDeviceMemory memory;
        MUST(vkCreateBuffer(device,
                            INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, NULL, 0, BYTES,
                                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT),
                            NULL, &buffers[i]));
        MUST(vkAllocateMemory(device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, NULL, BYTES),
                              NULL, &memory));
        MUST(vkBindBufferMemory(device, buffers[i], memory, 0));
        MUST(vkMapMemory(device, memory, 0, BYTES, 0, (void **)&mapped[i]));
        for (int at = 0; at < COUNT; at++)
            mapped[i][at] = (float)i;
        vkUpdateDescriptorSets(device, 1,
                               INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, NULL, set, i, 0, 1,
                                    storage, NULL, &(VkDescriptorBufferInfo){buffers[i], 0, BYTES}),
                               0, NULL);
    }
}

/* Its entry point is "vecadd", or another name of as many words. */
static void make_pipeline(const char entry[8])
{
    static uint32_t code[sizeof vecadd_float / sizeof *vecadd_float];
    memcpy(code, vecadd_float, sizeof code);
    memcpy(memmem(code, sizeof code, "vecadd", 6), entry, 8);
    VkShaderModule module;
    MUST(vkCreateShaderModule(
        device,
        INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, NULL, 0, sizeof code, code), NULL,
        &module));
    MUST(vkCreateComputePipelines(
        device, VK_NULL_HANDLE, 1,
        INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
             .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, NULL, 0,
                       VK_SHADER_STAGE_COMPUTE_BIT, module, entry,
                       &(VkSpecializationInfo){1, &(VkSpecializationMapEntry){0, 0, 4}, 4,
                                               &(uint32_t){64}}}),
        NULL, &pipeline));
    vkDestroyShaderModule(device, module, NULL);
}

static VkCommandBuffer begin(VkCommandBufferLevel level)
{
    VkCommandBuffer commands;
    MUST(vkAllocateCommandBuffers(
        device,
        INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool, level, 1),
        &commands));
    MUST(vkBeginCommandBuffer(
        commands, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, NULL, 0,
                       INFO(VkCommandBufferInheritanceInfo, COMMAND_BUFFER_INHERITANCE_INFO))));
    return commands;
}

static void bar(VkCommandBuffer commands)
{
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1,
                         INFO(VkMemoryBarrier, MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT),
                         0, NULL, 0, NULL);
}

static void add(VkCommandBuffer commands, int times)
{
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, 8, (uint32_t[]){COUNT, 0});
    for (int i = 0; i < times; i++) {
        vkCmdDispatch(commands, COUNT / 64, 1, 1); // the launch
        bar(commands);
        vkCmdCopyBuffer(commands, buffers[2], buffers[0], 1, &(VkBufferCopy){0, 0, BYTES});
        vkCmdFillBuffer(commands, buffers[1], 0, VK_WHOLE_SIZE, 0x3f800000);
        bar(commands);
    }
}

static void draw(VkCommandBuffer commands)
{
    vkCmdBeginRendering(commands, INFO(VkRenderingInfo, RENDERING_INFO, .renderArea.extent = {8, 8},
                                       .layerCount = 1));
    vkCmdEndRendering(commands);
}

static void submit_and_wait(VkCommandBuffer commands, uint64_t waits)
{
    MUST(vkQueueSubmit(
        queue, 1,
        INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands),
        fence));
    while (!waits && vkGetFenceStatus(device, fence) == VK_NOT_READY)
        continue;
    MUST(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
    MUST(vkResetFences(device, 1, &fence));
}

static void submit_and_spin(VkCommandBuffer commands, uint64_t step)
{
    (void)step;
    submit_and_wait(commands, 0);
}

static void submit_on_timeline(VkCommandBuffer commands, uint64_t value)
{
    static VkSemaphore timeline;
    if (!timeline)
        MUST(vkCreateSemaphore(device,
                               INFO(VkSemaphoreCreateInfo, SEMAPHORE_CREATE_INFO,
                                    INFO(VkSemaphoreTypeCreateInfo, SEMAPHORE_TYPE_CREATE_INFO,
                                         NULL, VK_SEMAPHORE_TYPE_TIMELINE)),
                               NULL, &timeline));
    MUST(vkQueueSubmit2(
        queue, 1,
        INFO(VkSubmitInfo2, SUBMIT_INFO_2, NULL, 0, 0, NULL, 1,
             INFO(VkCommandBufferSubmitInfo, COMMAND_BUFFER_SUBMIT_INFO, NULL, commands), 1,
             INFO(VkSemaphoreSubmitInfo, SEMAPHORE_SUBMIT_INFO, NULL, timeline, value,
                  VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT)),
        VK_NULL_HANDLE));
    MUST(vkWaitSemaphores(
        device, INFO(VkSemaphoreWaitInfo, SEMAPHORE_WAIT_INFO, NULL, 0, 1, &timeline, &value),
        UINT64_MAX));
}

static VkCommandBuffer record_step(const char *scenario)
{
    VkCommandBuffer commands = begin(VK_COMMAND_BUFFER_LEVEL_PRIMARY), inner = commands;
    if (strstr(scenario, "secondary"))
        inner = begin(VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    if (strstr(scenario, "label"))
        FIND(vkCmdBeginDebugUtilsLabelEXT)
    (inner, INFO(VkDebugUtilsLabelEXT, DEBUG_UTILS_LABEL_EXT, NULL, "labelled"));
    if (pipeline)
        add(inner, strstr(scenario, "long") ? 20 : 1);
    if (strstr(scenario, "label"))
        FIND(vkCmdEndDebugUtilsLabelEXT)(inner);
    if (inner != commands) {
        MUST(vkEndCommandBuffer(inner));
        vkCmdExecuteCommands(commands, 1, &inner);
    }
    if (strstr(scenario, "draw"))
        draw(commands);
    MUST(vkEndCommandBuffer(commands));
    return commands;
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    open_device();
    make_buffers();
    if (!strstr(scenario, "only"))
        make_pipeline(strstr(scenario, "main") ? "main\0\0\0" : "vecadd\0");
    if (strstr(scenario, "name"))
        MUST(FIND(vkSetDebugUtilsObjectNameEXT)(
            device, INFO(VkDebugUtilsObjectNameInfoEXT, DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL,
                         VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline, "named")));
    VkCommandBuffer kept = strstr(scenario, "again") ? record_step(scenario) : NULL;
    void (*submit)(VkCommandBuffer, uint64_t) = strstr(scenario, "timeline") ? submit_on_timeline
                                                : strstr(scenario, "spin")   ? submit_and_spin
                                                                             : submit_and_wait;
    for (uint64_t step = 1; step <= STEPS; step++) {
        VkCommandBuffer commands = kept ? kept : record_step(scenario);
        submit(commands, step);
        if (!kept)
            vkFreeCommandBuffers(device, pool, 1, &commands);
    }
    printf("%g\n", mapped[0][COUNT - 1]);
    if (strstr(scenario, "destroy"))
        vkDestroyDevice(device, NULL);
    return 0;
}
