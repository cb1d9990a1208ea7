/* Vulkan and OpenGL. */
#include "analyzer/cmd/doctor/checkup.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>

enum {
    MOST_LISTED = 16,
    MOST_EXTENSIONS = 1024
};

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FIND(library, name) __typeof__(name) *(name) = (library) ? dlsym(library, #name) : NULL

static void check_device(struct kp_checkup *checkup, void *library, VkPhysicalDevice device)
{
    FIND(library, vkGetPhysicalDeviceProperties);
    FIND(library, vkEnumerateDeviceExtensionProperties);
    VkPhysicalDeviceProperties properties;
    VkExtensionProperties *extensions =
        KP_NEW(checkup->pool, VkExtensionProperties, MOST_EXTENSIONS);
    uint32_t count = MOST_EXTENSIONS;
    if (!vkGetPhysicalDeviceProperties || !vkEnumerateDeviceExtensionProperties ||
        vkEnumerateDeviceExtensionProperties(device, NULL, &count, extensions) < 0)
        return;
    vkGetPhysicalDeviceProperties(device, &properties);
    while (count && !strstr(extensions[count - 1].extensionName, "_calibrated_timestamps"))
        count--;
    if (count && properties.limits.timestampComputeAndGraphics)
        kp_diagnose(checkup, KP_OK, "Vulkan", "%s", properties.deviceName);
    else
        kp_diagnose(
            checkup, KP_NOTE, "Vulkan",
            "%s lacks calibrated timestamps, so only host times are recorded. A newer driver "
            "may have them.",
            properties.deviceName);
}

/* Asks the loader as the preload will have it asked. */
static bool finds_layer(struct kp_checkup *checkup, void *library, const char *manifest)
{
    FIND(library, vkEnumerateInstanceLayerProperties);
    const char *variable = getenv("VK_LAYER_PATH") ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH";
    const char *before = getenv(variable) ? kp_keep(checkup->pool, getenv(variable)) : NULL;
    VkLayerProperties *layers = KP_NEW(checkup->pool, VkLayerProperties, MOST_EXTENSIONS);
    uint32_t count = MOST_EXTENSIONS;
    setenv(variable, manifest, 1);
    if (!vkEnumerateInstanceLayerProperties ||
        vkEnumerateInstanceLayerProperties(&count, layers) < 0)
        count = 0;
    before ? setenv(variable, before, 1) : unsetenv(variable);
    while (count && !strstr(layers[count - 1].layerName, "_KPROBE_"))
        count--;
    return count;
}

bool kp_check_vulkan(struct kp_checkup *checkup)
{
    void *library = dlopen("libvulkan.so.1", RTLD_NOW);
    FIND(library, vkCreateInstance);
    FIND(library, vkEnumeratePhysicalDevices);
    if (!vkCreateInstance || !vkEnumeratePhysicalDevices) {
        kp_diagnose(
            checkup, KP_NOTE, "Vulkan",
            "no libvulkan.so.1. Only Vulkan programs need it; for those, install libvulkan1.");
        return false;
    }
    const char *manifest =
        kp_format(checkup->pool, "%s/" KP_LAYER_MANIFEST, checkup->library_directory);
    if (access(manifest, R_OK) != 0) {
        kp_diagnose(checkup, KP_NOTE, "Vulkan",
                    "it cannot be recorded. Install kprobe again, for want of\n%s", manifest);
        return false;
    }
    if (!finds_layer(checkup, library, manifest)) {
        kp_diagnose(checkup, KP_NOTE, "Vulkan",
                    "the loader is too old to find kprobe's layer. Set "
                    "VK_LAYER_PATH=/usr/share/vulkan/explicit_layer.d, "
                    "to which kprobe adds its own.");
        return false;
    }
    VkInstance instance;
    VkPhysicalDevice devices[MOST_LISTED];
    uint32_t count = MOST_LISTED;
    if (vkCreateInstance(&(VkInstanceCreateInfo){VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO}, NULL,
                         &instance) ||
        vkEnumeratePhysicalDevices(instance, &count, devices) < 0)
        count = 0;
    for (uint32_t i = 0; i < count; i++)
        check_device(checkup, library, devices[i]);
    if (!count)
        kp_diagnose(checkup, KP_NOTE, "Vulkan",
                    "no device. Install the GPU's driver, or mesa-vulkan-drivers for the CPU.");
    return count;
}

void kp_check_opengl(struct kp_checkup *checkup)
{
    bool has_display = getenv("DISPLAY") || getenv("WAYLAND_DISPLAY") || getenv("EGL_PLATFORM");
    bool has_egl = dlopen("libEGL.so.1", RTLD_LAZY), has_glx = dlopen("libGL.so.1", RTLD_LAZY);
    if (!has_egl && !has_glx)
        kp_diagnose(checkup, KP_NOTE, "OpenGL",
                    "no libEGL.so.1 or libGL.so.1. Only OpenGL programs need one; for those, "
                    "install libegl1.");
    else if (!has_display)
        kp_diagnose(checkup, KP_NOTE, "OpenGL",
                    "there is no display. With Mesa, set EGL_PLATFORM=surfaceless.");
    else
        kp_diagnose(checkup, KP_OK, "OpenGL", "through %s",
                    has_egl && has_glx ? "EGL and GLX"
                    : has_egl          ? "EGL"
                                       : "GLX");
}
