#include "preload/opencl/loader.h"

#include "preload/base/forks.h"
#include "preload/base/hot.h"
#include "preload/base/symbols.h"
#include "preload/stacks/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Never closed, which keeps the entries valid if the program closes its own handle. */
static void *_Atomic loader;

static bool is_loader(const char *path)
{
    return kp_starts_with(basename(path), "libOpenCL");
}

bool kp_cl_lies_in_loader(const void *address)
{
    struct dl_phdr_info module;
    return kp_find_module(address, &module) && is_loader(module.dlpi_name);
}

static bool is_ours(const void *address)
{
    struct dl_phdr_info self;
    return kp_find_module(&loader, &self) && kp_module_holds(&self, address);
}

struct nth_module {
    size_t skip;
    char *path;
};

/* The path is copied out, since dlopen could deadlock while the list is held. */
static int copy_path(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct nth_module *wanted = context;
    if (wanted->skip--)
        return 0;
    wanted->path = strdup(module->dlpi_name);
    return 1;
}

static void *search_modules(const char *name, bool loaders_only)
{
    for (size_t i = 0;; i++) {
        struct nth_module module = {.skip = i};
        kp_each_module(copy_path, &module);
        if (!module.path)
            return NULL;
        bool wanted = *module.path && (!loaders_only || is_loader(module.path));
        void *handle = wanted ? dlopen(module.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        free(module.path);
        void *address = handle ? kp_probe_symbol(handle, name) : NULL;
        if (address && !is_ours(address)) {
            atomic_compare_exchange_strong(&loader, &(void *){NULL}, handle);
            return address;
        }
        if (handle)
            dlclose(handle);
        dlerror();
    }
}

static __attribute__((noinline)) kp_entry *symbol_slow(const char *name)
{
    int error = errno;
    void *address = loader ? kp_probe_symbol(loader, name) : NULL;
    if (!address)
        address = search_modules(name, true);
    /* A plugin may link to a vendor's library directly, and its calls still come to us. */
    if (!address)
        address = search_modules(name, false);
    errno = error;
    return (kp_entry *)address;
}

kp_entry *kp_cl_symbol(kp_entry *_Atomic *known, const char *name)
{
    kp_entry *entry = KP_PEEK(*known);
    if (!entry)
        *known = entry = symbol_slow(name);
    return entry;
}

kp_entry *kp_cl_loader_entry(enum kp_cl_call_id id)
{
    static kp_entry *_Atomic entries[KP_CL_CALL_COUNT];
    return kp_cl_symbol(&entries[id], kp_cl_row(id)->name);
}

kp_entry *kp_cl_next_entry(enum kp_cl_call_id id)
{
    static kp_entry *_Atomic entries[KP_CL_CALL_COUNT];
    kp_entry *entry = KP_PEEK(entries[id]);
    if (entry)
        return entry;
    int error = errno;
    /* Asked first, since it keeps the loader mapped for as long as we remember its entries. */
    kp_entry *in_loader = kp_cl_loader_entry(id);
    entry = (kp_entry *)kp_probe_symbol(RTLD_NEXT, kp_cl_row(id)->name);
    errno = error;
    entries[id] = entry ? entry : in_loader;
    return entries[id];
}

bool kp_cl_stands_for(enum kp_cl_call_id id, const void *address)
{
    const void *entry = (const void *)kp_cl_loader_entry(id);
    return entry &&
           (address == entry || (kp_cl_lies_in_loader(address) && kp_cl_lies_in_loader(entry)));
}
