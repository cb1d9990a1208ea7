#include "preload/interpose/deepbind.h"

#include "preload/interpose/lookup.h"
#include "preload/stacks/modules.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__
#define JUMP_SLOT R_X86_64_JUMP_SLOT
#define GLOB_DAT R_X86_64_GLOB_DAT
#else
#define JUMP_SLOT R_AARCH64_JUMP_SLOT
#define GLOB_DAT R_AARCH64_GLOB_DAT
#endif

struct imports {
    const struct dl_phdr_info *module;
    const ElfW(Sym) * symbols;
    const char *names;
    bool settled; /* the loader is known to be done with this module */
};

static void write_slot(const struct dl_phdr_info *module, void **slot, void *value)
{
    /* The loader protects the pages from the one where RELRO starts up to the one where it ends. */
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE), page = (uintptr_t)slot & -page_size;
    const ElfW(Phdr) *relro = kp_module_segment(module, PT_GNU_RELRO);
    uintptr_t start = relro ? module->dlpi_addr + relro->p_vaddr : 0;
    bool read_only =
        relro && page >= (start & -page_size) && page < ((start + relro->p_memsz) & -page_size);

    if (read_only && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n(slot, value, __ATOMIC_RELAXED);
    if (read_only)
        mprotect((void *)page, page_size, PROT_READ);
}

static void *replacement(const struct imports *imports, const char *name, void *bound)
{
    bool is_dlsym = strcmp(name, "dlsym") == 0;
    const struct kp_backend *backend = kp_exporter_of(name);
    /* A lazy slot points into its own module until the first call. */
    bool lazy = (is_dlsym || backend) && kp_module_holds(imports->module, bound);
    if (!bound || (lazy && !imports->settled))
        return bound;
    if (is_dlsym)
        return lazy || bound == (void *)kp_real_dlsym() ? (void *)dlsym : bound;
    void *wrapper = backend ? backend->rebind(name, lazy ? NULL : bound) : NULL;
    return wrapper ? wrapper : bound;
}

static void rebind_table(const struct imports *imports, const ElfW(Rela) * table, size_t size)
{
    for (size_t i = 0; table && i < size / sizeof *table; i++) {
        unsigned type = ELF64_R_TYPE(table[i].r_info);
        if (type != JUMP_SLOT && type != GLOB_DAT)
            continue;
        const ElfW(Sym) *symbol = &imports->symbols[ELF64_R_SYM(table[i].r_info)];
        if (symbol->st_shndx != SHN_UNDEF)
            continue;
        void **slot = (void **)(imports->module->dlpi_addr + table[i].r_offset);
        void *value = replacement(imports, imports->names + symbol->st_name, *slot);
        if (value != *slot)
            write_slot(imports->module, slot, value);
    }
}

static void rebind(const struct dl_phdr_info *module, bool settled)
{
    const ElfW(Phdr) *dynamic = kp_module_segment(module, PT_DYNAMIC);
    /* The loader makes the addresses in this segment absolute only if it can write to it. */
    if (!dynamic || !(dynamic->p_flags & PF_W))
        return;
    uintptr_t tags[DT_JMPREL + 1] = {0};
    for (const ElfW(Dyn) *entry = (const void *)(module->dlpi_addr + dynamic->p_vaddr);
         entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL)
            tags[entry->d_tag] = entry->d_un.d_val;
    if (!tags[DT_SYMTAB] || !tags[DT_STRTAB])
        return;

    struct imports imports = {module, (const void *)tags[DT_SYMTAB], (const char *)tags[DT_STRTAB],
                              settled};
    rebind_table(&imports, (const void *)tags[DT_JMPREL], tags[DT_PLTRELSZ]);
    rebind_table(&imports, (const void *)tags[DT_RELA], tags[DT_RELASZ]);
}

struct search {
    const void *address;
    bool found;
};

/* A module's own dependencies follow it in the loader's list. So may a library that another thread
 * is still relocating, which is why only bound slots are touched there. */
static int visit_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    bool is_target = !search->found && kp_module_holds(module, search->address);
    search->found |= is_target;
    if (search->found)
        rebind(module, is_target);
    return 0;
}

static void prepare_backends(void)
{
    KP_EACH_BACKEND (backend)
        if (backend->before_rebinding)
            backend->before_rebinding();
}

void kp_rebind_module(const void *address)
{
    prepare_backends();
    dl_iterate_phdr(visit_module, &(struct search){.address = address});
}

/* The modules that were loaded since the last look are at the end of the loader's list. */
struct news {
    unsigned long long known_loads, loads;
    size_t modules, visited;
};

static int count_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct news *news = context;
    news->loads = module->dlpi_adds;
    news->modules++;
    return news->loads == news->known_loads;
}

static int visit_if_new(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct news *news = context;
    if (++news->visited + (news->loads - news->known_loads) > news->modules)
        rebind(module, false);
    return 0;
}

void kp_rebind_new_modules(void)
{
    static _Atomic unsigned long long known_loads;
    struct news news = {.known_loads = known_loads};
    if (dl_iterate_phdr(count_module, &news))
        return;
    prepare_backends();
    dl_iterate_phdr(visit_if_new, &news);
    known_loads = news.loads;
}
