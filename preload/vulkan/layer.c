/* Takes the layer's place in the loader's chains of instances and devices. */
#include "preload/vulkan/recordings.h"
#include "preload/vulkan/resources.h"
#include "preload/vulkan/timing.h"

#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

/* They are looked up as soon as the instance is made. Asked later, some loaders answer with the
 * head of the chain, which would bring the call back here. */
// clang-format off
#define INSTANCE_FUNCTIONS(EACH) \
    EACH(vkDestroyInstance) EACH(vkEnumerateDeviceExtensionProperties) \
    EACH(vkGetPhysicalDeviceProperties) EACH(vkGetPhysicalDeviceMemoryProperties) \
    EACH(vkGetPhysicalDeviceQueueFamilyProperties) DEBUG_FUNCTIONS(EACH)
/* A device's functions of an instance's extension, which may be had only from the instance. */
#define DEBUG_FUNCTIONS(EACH) \
    EACH(vkSetDebugUtilsObjectNameEXT) EACH(vkCmdBeginDebugUtilsLabelEXT) EACH(vkCmdEndDebugUtilsLabelEXT)
// clang-format on

struct instance {
    VkInstance handle;
    PFN_vkGetInstanceProcAddr next;
#define MEMBER(name) PFN_##name name;
    INSTANCE_FUNCTIONS(MEMBER)
#undef MEMBER
    bool can_calibrate; /* it has what that extension depends on */
};

static struct kp_vk_device *_Atomic devices;

static void *key_of(const void *handle)
{
    return *(void *const *)handle;
}

static struct kp_object_key instance_key(const void *handle)
{
    return (struct kp_object_key){&devices, VK_OBJECT_TYPE_INSTANCE, (uintptr_t)key_of(handle)};
}

/* For an instance or a physical device. */
static struct instance instance_of(const void *handle)
{
    kp_lock_objects();
    const struct instance *found = kp_find_object(instance_key(handle));
    struct instance instance = found ? *found : (struct instance){0};
    kp_unlock_objects();
    return instance;
}

static struct kp_vk_device *device_with(const void *key)
{
    struct kp_vk_device *device = devices;
    while (device && device->key != key)
        device = device->next;
    return device;
}

struct kp_vk_device *kp_vk_device_of(const void *handle)
{
    return device_with(key_of(handle));
}

static bool is_among(const char *name, const char *const *names, uint32_t count)
{
    while (count && strcmp(names[count - 1], name) != 0)
        count--;
    return count;
}

/* A copy with one more name; NULL if it has that already, or nothing is to be recorded. */
static const char **extended(const char *const *names, uint32_t count, const char *name)
{
    const char **longer = kp_session_state == KP_STOPPED || is_among(name, names, count)
                              ? NULL
                              : calloc(count + 1, sizeof *longer);
    for (uint32_t i = 0; longer && i <= count; i++)
        longer[i] = i < count ? names[i] : name;
    return longer;
}

/* The loader's two kinds of link begin alike. */
static void *link_in(const void *chain, VkStructureType type)
{
    const VkLayerInstanceCreateInfo *link = kp_vk_chained(chain, type);
    while (link && link->function != VK_LAYER_LINK_INFO)
        link = kp_vk_chained(link->pNext, type);
    return (void *)link;
}

/* The loader gives each driver only the instance extensions that it has. */
static VkResult create_instance(const VkInstanceCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkInstance *handle)
{
    static const char needed[] = VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME;
    VkLayerInstanceCreateInfo *link =
        link_in(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    struct instance made = {.next = link->u.pLayerInfo->pfnNextGetInstanceProcAddr};
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkInstanceCreateInfo ours = *info;
    bool is_core =
        info->pApplicationInfo && info->pApplicationInfo->apiVersion >= VK_API_VERSION_1_1;
    const char **names =
        is_core ? NULL
                : extended(info->ppEnabledExtensionNames, info->enabledExtensionCount, needed);
    if (names)
        ours.ppEnabledExtensionNames = names, ours.enabledExtensionCount++;
    made.can_calibrate =
        is_core || is_among(needed, ours.ppEnabledExtensionNames, ours.enabledExtensionCount);
    VkResult result =
        ((PFN_vkCreateInstance)made.next(NULL, "vkCreateInstance"))(&ours, allocator, handle);
    free(names);
    if (result != VK_SUCCESS)
        return result;
    made.handle = *handle;
#define FIND(name) made.name = (PFN_##name)made.next(*handle, #name);
    INSTANCE_FUNCTIONS(FIND)
#undef FIND
    kp_lock_objects();
    struct instance *entry = kp_enter_object(instance_key(*handle), sizeof *entry);
    if (entry)
        *entry = made;
    kp_unlock_objects();
    if (!entry)
        made.vkDestroyInstance(*handle, allocator);
    return entry ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
}

static void destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    if (!handle)
        return;
    struct instance instance = instance_of(handle);
    kp_lock_objects();
    kp_remove_object(kp_find_object(instance_key(handle)));
    kp_unlock_objects();
    if (instance.vkDestroyInstance)
        instance.vkDestroyInstance(handle, allocator);
}

/* The two forms differ only in name. */
static const char *const calibrations[][2] = {
    {"VK_KHR_calibrated_timestamps", "vkGetCalibratedTimestampsKHR"},
    {"VK_EXT_calibrated_timestamps", "vkGetCalibratedTimestampsEXT"},
};

/* The program's own choice, or else one that the device has; NULL if there is none. */
static const char *const *choose_calibration(const struct instance *instance,
                                             VkPhysicalDevice physical,
                                             const VkDeviceCreateInfo *info)
{
    for (int form = 0; form < 2; form++)
        if (is_among(calibrations[form][0], info->ppEnabledExtensionNames,
                     info->enabledExtensionCount))
            return calibrations[form];
    PFN_vkEnumerateDeviceExtensionProperties list = instance->vkEnumerateDeviceExtensionProperties;
    uint32_t count = 0;
    if (!instance->can_calibrate || list(physical, NULL, &count, NULL) != VK_SUCCESS)
        return NULL;
    VkExtensionProperties *all = calloc(count + 1, sizeof *all);
    const char *const *chosen = NULL;
    if (all && list(physical, NULL, &count, all) >= 0)
        for (int form = 0; form < 2; form++)
            for (uint32_t i = 0; i < count; i++)
                chosen = strcmp(all[i].extensionName, calibrations[form][0]) ? chosen
                                                                             : calibrations[form];
    free(all);
    return chosen;
}

static void describe_hardware(struct kp_vk_device *device, const struct instance *instance,
                              VkPhysicalDevice physical)
{
    VkPhysicalDeviceProperties properties;
    instance->vkGetPhysicalDeviceProperties(physical, &properties);
    instance->vkGetPhysicalDeviceMemoryProperties(physical, &device->memory);
    memcpy(device->name, properties.deviceName, sizeof device->name);
    device->version = properties.apiVersion;
    device->is_cpu = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    device->clock.period = properties.limits.timestampPeriod;

    /* A queue that only transfers cannot reset queries. */
    VkQueueFamilyProperties families[KP_VK_FAMILIES];
    uint32_t count = KP_VK_FAMILIES;
    instance->vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (uint32_t i = 0; i < count && device->vkGetCalibratedTimestampsEXT; i++)
        if (families[i].queueFlags & (VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT))
            device->timestamp_bits[i] = (uint8_t)families[i].timestampValidBits;
}

/* An entry whose device is gone is used again. It is held by its own address until it has a key. */
static struct kp_vk_device *claim_device(void)
{
    kp_lock_objects();
    struct kp_vk_device *device = device_with(NULL);
    if (!device && (device = calloc(1, sizeof *device))) {
        device->next = devices;
        devices = device;
    }
    if (device) {
        device->key = device;
        memset(&device->handle, 0, sizeof *device - offsetof(struct kp_vk_device, handle));
    }
    kp_unlock_objects();
    return device;
}

static void find_functions(struct kp_vk_device *device, const struct instance *instance,
                           PFN_vkGetDeviceProcAddr next, const char *const *calibration)
{
#define FIND(name) device->name = (PFN_##name)next(device->handle, #name);
    KP_VK_HELPERS(FIND)
#undef FIND
    device->vkGetDeviceProcAddr = next;
    device->vkGetCalibratedTimestampsEXT =
        calibration ? (PFN_vkGetCalibratedTimestampsEXT)next(device->handle, calibration[1]) : NULL;
    for (int row = 0; row < KP_VK_ROWS; row++)
        device->entries[row] = next(device->handle, kp_vulkan_backend.calls[row].name);
#define FALL_BACK(name)                  \
    if (!device->entries[KP_ROW_##name]) \
        device->entries[KP_ROW_##name] = (kp_entry *)instance->name;
    DEBUG_FUNCTIONS(FALL_BACK)
#undef FALL_BACK
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    struct instance instance = instance_of(physical);
    VkLayerDeviceCreateInfo *link =
        link_in(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    const VkLayerDeviceLink below = *link->u.pLayerInfo;
    PFN_vkCreateDevice create =
        (PFN_vkCreateDevice)below.pfnNextGetInstanceProcAddr(instance.handle, "vkCreateDevice");
    struct kp_vk_device *device = claim_device();
    if (!device)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    const char *const *calibration = choose_calibration(&instance, physical, info);
    const char **names = calibration ? extended(info->ppEnabledExtensionNames,
                                                info->enabledExtensionCount, calibration[0])
                                     : NULL;
    VkDeviceCreateInfo ours = *info;
    if (names)
        ours.ppEnabledExtensionNames = names, ours.enabledExtensionCount++;
    link->u.pLayerInfo = below.pNext;
    VkResult result = create(physical, &ours, allocator, handle);
    free(names);
    if (result == VK_SUCCESS) {
        device->handle = *handle;
        find_functions(device, &instance, below.pfnNextGetDeviceProcAddr, calibration);
        describe_hardware(device, &instance, physical);
    }
    device->key = result == VK_SUCCESS ? key_of(*handle) : NULL;
    return result;
}

static void release(unsigned type, void *object)
{
    if (type == VK_OBJECT_TYPE_COMMAND_BUFFER)
        kp_vk_release_recording(object);
    else if (type == VK_OBJECT_TYPE_SHADER_MODULE)
        kp_vk_release_shader(object);
}

static void destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    if (!handle)
        return;
    struct kp_vk_device *device = kp_vk_device_of(handle);
    PFN_vkDestroyDevice destroy = device->vkDestroyDevice;
    kp_lock_objects();
    kp_vk_collect_all(device, 0);
    kp_remove_objects(device, release);
    kp_vk_destroy_stamps(device);
    device->key = NULL;
    kp_unlock_objects();
    destroy(handle, allocator);
}

static PFN_vkVoidFunction wrapped(const char *name, PFN_vkVoidFunction next)
{
    kp_entry *wrapper = next && kp_session_state != KP_STOPPED ? kp_vk_wrapper(name) : NULL;
    return wrapper ? wrapper : next;
}

static PFN_vkVoidFunction find_for_device(VkDevice handle, const char *name)
{
    if (strcmp(name, "vkGetDeviceProcAddr") == 0)
        return (PFN_vkVoidFunction)find_for_device;
    if (strcmp(name, "vkDestroyDevice") == 0)
        return (PFN_vkVoidFunction)destroy_device;
    const struct kp_vk_device *device = handle ? kp_vk_device_of(handle) : NULL;
    return device ? wrapped(name, device->vkGetDeviceProcAddr(handle, name)) : NULL;
}

static PFN_vkVoidFunction find_for_instance(VkInstance handle, const char *name)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } own[] = {
        {"vkGetInstanceProcAddr", (PFN_vkVoidFunction)find_for_instance},
        {"vkCreateInstance", (PFN_vkVoidFunction)create_instance},
        {"vkDestroyInstance", (PFN_vkVoidFunction)destroy_instance},
        {"vkCreateDevice", (PFN_vkVoidFunction)create_device},
        {"vkGetDeviceProcAddr", (PFN_vkVoidFunction)find_for_device},
        {"vkDestroyDevice", (PFN_vkVoidFunction)destroy_device},
    };
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (strcmp(name, own[i].name) == 0)
            return own[i].function;
    struct instance instance = handle ? instance_of(handle) : (struct instance){0};
    return instance.next ? wrapped(name, instance.next(handle, name)) : NULL;
}

KP_EXPORT VkResult kprobeNegotiateVulkanLayer(VkNegotiateLayerInterface *interface);
VkResult kprobeNegotiateVulkanLayer(VkNegotiateLayerInterface *interface)
{
    enum {
        VERSION = 2
    };
    if (interface->loaderLayerInterfaceVersion < VERSION)
        return VK_ERROR_INITIALIZATION_FAILED;
    interface->loaderLayerInterfaceVersion = VERSION;
    interface->pfnGetInstanceProcAddr = find_for_instance;
    interface->pfnGetDeviceProcAddr = find_for_device;
    interface->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
