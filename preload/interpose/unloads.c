/* The loader tends to put the next library where an unloaded one lay. Unlike dlopen, dlclose does
 * not depend on who calls it. */
#include "preload/base/libc.h"
#include "preload/stacks/modules.h"

KP_HOOK(int, dlclose, void *handle)
{
    int result = KP_NEXT(dlclose)(handle);
    kp_count_unloads();
    return result;
}
