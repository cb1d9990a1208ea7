#include "preload/base/symbols.h"

#include "preload/base/hot.h"

#include <dlfcn.h>
#include <stdatomic.h>

/* The version of dlsym that every glibc for the architecture has. */
#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

KP_UNSANITIZED kp_dlsym_function *kp_real_dlsym(void)
{
    static kp_dlsym_function *_Atomic real;
    kp_dlsym_function *function = KP_PEEK(real);
    if (!function) {
        function = (kp_dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);
        atomic_store_explicit(&real, function, memory_order_relaxed);
    }
    return function;
}

void *kp_probe_symbol(void *handle, const char *name)
{
    void *address = kp_real_dlsym()(handle, name);
    if (!address)
        dlerror();
    return address;
}
