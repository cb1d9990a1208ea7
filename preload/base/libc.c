#include "preload/base/libc.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

static void *_Atomic entries[KP_LIBC_COUNT];
static atomic_bool found;

__attribute__((constructor)) KP_UNSANITIZED static void find_entries(void)
{
#define NAME(name) #name,
    static const char *const names[] = {KP_LIBC_FUNCTIONS(NAME)};
    int error = errno;
    for (int i = 0; i < KP_LIBC_COUNT; i++)
        entries[i] = kp_real_dlsym()(RTLD_NEXT, names[i]);
    dlerror();
    found = true;
    errno = error;
}

KP_UNSANITIZED void *kp_libc_next(enum kp_libc_function function)
{
    /* Another library's constructor may run before ours. */
    if (!found)
        find_entries();
    return entries[function];
}
