#include "preload/stacks/imports.h"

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
    kp_replacement *replacement;
    void *context;
    bool own; /* the functions that the module defines, and not those of others */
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

static void rebind_table(const struct imports *imports, const ElfW(Rela) * table, size_t size)
{
    for (size_t i = 0; table && i < size / sizeof *table; i++) {
        unsigned type = ELF64_R_TYPE(table[i].r_info);
        if (type != JUMP_SLOT && type != GLOB_DAT)
            continue;
        const ElfW(Sym) *symbol = &imports->symbols[ELF64_R_SYM(table[i].r_info)];
        if ((symbol->st_shndx != SHN_UNDEF) != imports->own)
            continue;
        void **slot = (void **)(imports->module->dlpi_addr + table[i].r_offset);
        void *value = imports->replacement(imports->module, imports->names + symbol->st_name, *slot,
                                           imports->context);
        if (value != *slot)
            write_slot(imports->module, slot, value);
    }
}

static void rebind(const struct dl_phdr_info *module, kp_replacement *replacement, void *context,
                   bool own)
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

    struct imports imports = {
        module, (const void *)tags[DT_SYMTAB], (const char *)tags[DT_STRTAB], replacement, context,
        own};
    rebind_table(&imports, (const void *)tags[DT_JMPREL], tags[DT_PLTRELSZ]);
    rebind_table(&imports, (const void *)tags[DT_RELA], tags[DT_RELASZ]);
}

void kp_rebind_imports(const struct dl_phdr_info *module, kp_replacement *replacement,
                       void *context)
{
    rebind(module, replacement, context, false);
}

void kp_rebind_own_functions(const struct dl_phdr_info *module, kp_replacement *replacement,
                             void *context)
{
    rebind(module, replacement, context, true);
}
