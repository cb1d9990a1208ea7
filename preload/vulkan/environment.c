#include "preload/vulkan/environment.h"

#include "preload/base/message.h"
#include "preload/base/settings.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *missing_manifest;

static bool is_listed(const char *list, const char *item)
{
    size_t size = strlen(item);
    for (const char *at = list; (at = strstr(at, item)); at++)
        if ((at == list || at[-1] == ':') && (!at[size] || at[size] == ':'))
            return true;
    return false;
}

static void put_first(const char *variable, const char *item)
{
    const char *list = getenv(variable);
    char *longer;
    list = list ? list : "";
    if (!is_listed(list, item) && asprintf(&longer, "%s%s%s", item, *list ? ":" : "", list) >= 0) {
        setenv(variable, longer, 1);
        free(longer);
    }
}

/* The first layer is nearest to the program, so a validation layer sees our calls too. */
void kp_vk_ask_for_layer(const char *library)
{
    char *manifest;
    if (asprintf(&manifest, "%.*s" KP_LAYER_MANIFEST, (int)(basename(library) - library), library) <
        0)
        return;
    if (access(manifest, R_OK) != 0) {
        missing_manifest = manifest;
        return;
    }
    /* Where the first is set, the loader ignores the second. */
    put_first(getenv("VK_LAYER_PATH") ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH", manifest);
    put_first("VK_INSTANCE_LAYERS", "VK_LAYER_KPROBE_recorder");
    free(manifest);
}

__attribute__((destructor)) static void finish(void)
{
    if (missing_manifest && !kp_settings()->quiet &&
        dlopen("libvulkan.so.1", RTLD_LAZY | RTLD_NOLOAD))
        kp_say(
            "Vulkan's calls were not recorded: %s is missing. Install kprobe again, or copy that "
            "file along with the library",
            missing_manifest);
}
