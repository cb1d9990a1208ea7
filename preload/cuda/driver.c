#include "preload/cuda/driver.h"

#include <dlfcn.h>
#include <errno.h>

KP_HOT_DATA kp_entry *_Atomic kp_driver_entries[KP_MAX_CALLS];
KP_HOT_DATA kp_entry *_Atomic kp_next_entries[KP_MAX_CALLS];

/* Never closed, which keeps the entries valid if the program closes its own handle. */
static void *_Atomic driver;

bool kp_driver_attach(void)
{
    if (driver)
        return true;
    void *handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) {
        dlerror();
        return false;
    }
    for (unsigned id = 0; id < kp_call_count; id++)
        kp_driver_entries[id] = (kp_entry *)kp_probe_symbol(handle, kp_calls[id].name);
    driver = handle;
    return true;
}

void *kp_driver_symbol(const char *name)
{
    return kp_driver_attach() ? kp_probe_symbol(driver, name) : NULL;
}

void *kp_next_symbol(const char *name)
{
    /* A driver that only a plugin links to is not in the global scope. */
    int error = errno;
    void *address = kp_probe_symbol(RTLD_NEXT, name);
    if (!address)
        address = kp_driver_symbol(name);
    errno = error;
    return address;
}

kp_entry *kp_next_entry_slow(unsigned id)
{
    kp_entry *entry = (kp_entry *)kp_next_symbol(kp_calls[id].name);
    kp_next_entries[id] = entry;
    return entry;
}
