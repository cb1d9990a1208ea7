#include "preload/stacks/modules.h"

#include "preload/base/id_cache.h"
#include "preload/output/journal.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_BUILD_ID_SIZE = 64
};

const ElfW(Phdr) * kp_module_segment(const struct dl_phdr_info *module, uint32_t type)
{
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == type)
            return &module->dlpi_phdr[i];
    return NULL;
}

bool kp_module_holds(const struct dl_phdr_info *module, const void *address)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static void format_build_id(const struct dl_phdr_info *module, char *hex)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        const char *notes = (const char *)(module->dlpi_addr + segment->p_vaddr);
        if (segment->p_type != PT_NOTE || !kp_module_holds(module, notes))
            continue;
        size_t mask = segment->p_align == 8 ? 7 : 3;
        for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
            const ElfW(Nhdr) *note = (const void *)(notes + at);
            size_t body = (at + sizeof *note + note->n_namesz + mask) & ~mask;
            at = (body + note->n_descsz + mask) & ~mask;
            if (at > segment->p_memsz || note->n_type != NT_GNU_BUILD_ID || note->n_namesz != 4 ||
                memcmp(note + 1, "GNU", 4) != 0 || note->n_descsz > MAX_BUILD_ID_SIZE)
                continue;
            for (size_t byte = 0; byte < note->n_descsz; byte++)
                snprintf(hex + 2 * byte, 3, "%02x", (unsigned char)notes[body + byte]);
            return;
        }
    }
}

struct search {
    const void *address;
    struct dl_phdr_info *module;
};

static int match_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    *search->module = *module;
    return kp_module_holds(module, search->address);
}

bool kp_find_module(const void *address, struct dl_phdr_info *module)
{
    return dl_iterate_phdr(match_module, &(struct search){address, module});
}

/* The address is on the caller's stack, so its module stays mapped while we look at it. */
uint32_t kp_module_id(const void *address, uintptr_t *bias)
{
    struct dl_phdr_info found, *module = &found;
    if (!kp_find_module(address, module))
        return 0;
    *bias = module->dlpi_addr;

    uint64_t key = kp_hash_bytes(kp_hash(KP_KEY_MODULE, module->dlpi_addr), module->dlpi_name,
                                 strlen(module->dlpi_name));
    uint32_t id = kp_journal_recall(key);
    if (id)
        return id;

    char build_id[2 * MAX_BUILD_ID_SIZE + 1] = "";
    format_build_id(module, build_id);
    char *resolved = realpath(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", NULL);
    const char *path = resolved ? resolved : module->dlpi_name;
    struct stat status;
    struct kp_module_record record = {
        .path = kp_journal_string(path),
        .build_id = kp_journal_string(build_id),
        .modified = stat(path, &status) == 0 ? (uint64_t)status.st_mtime : 0,
    };
    free(resolved);
    id = kp_journal_define(KP_RECORD_MODULE, &record);
    kp_journal_remember(key, id);
    return id;
}
