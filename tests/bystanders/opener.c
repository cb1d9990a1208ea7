/* Opens a plugin that only this program's RUNPATH leads to, and runs it. */
#include <dlfcn.h>
#include <stdio.h>

int main(void)
{
    void *plugin = dlopen("libplugin.so", RTLD_LAZY);
    if (!plugin) {
        puts(dlerror());
        return 1;
    }
    return ((int (*)(void))dlsym(plugin, "main"))();
}
