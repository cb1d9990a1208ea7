#include "preload/stacks/modules.h"

#include "preload/base/forks.h"
#include "preload/base/id_cache.h"
#include "preload/base/symbols.h"
#include "preload/output/journal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_BUILD_ID_SIZE = 64,
    MAX_NOTES_SIZE = 512,
    KNOWN_MODULES = 1 << 10,
    ID_BITS = 24,
};

KP_HOT_DATA _Atomic uintptr_t kp_unloads;

/* The high bits of a key, and an id. The journal forgets, and a module's id must not change. */
static _Atomic uint64_t known[KNOWN_MODULES];

const ElfW(Phdr) * kp_module_segment(const struct dl_phdr_info *module, uint32_t type)
{
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == type)
            return &module->dlpi_phdr[i];
    return NULL;
}

const ElfW(Phdr) * kp_module_holder(const struct dl_phdr_info *module, const void *address)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static void format_build_id(struct kp_walk *walk, const struct dl_phdr_info *module, char *hex)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t address = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_NOTE || !kp_module_holds(module, (const void *)address))
            continue;
        _Alignas(ElfW(Nhdr)) unsigned char notes[MAX_NOTES_SIZE];
        size_t size = segment->p_memsz < sizeof notes ? segment->p_memsz : sizeof notes;
        kp_walk_copy(walk, notes, address, size);
        size_t mask = segment->p_align == 8 ? 7 : 3;
        for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
            const ElfW(Nhdr) *note = (const void *)(notes + at);
            size_t body = (at + sizeof *note + note->n_namesz + mask) & ~mask;
            at = (body + note->n_descsz + mask) & ~mask;
            if (at > size || note->n_type != NT_GNU_BUILD_ID || note->n_namesz != 4 ||
                memcmp(note + 1, "GNU", 4) != 0 || note->n_descsz > MAX_BUILD_ID_SIZE)
                continue;
            for (size_t byte = body; byte < body + note->n_descsz; byte++) {
                *hex++ = "0123456789abcdef"[notes[byte] >> 4];
                *hex++ = "0123456789abcdef"[notes[byte] & 15];
            }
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
    return kp_each_module(match_module, &(struct search){address, module});
}

/* Under the loader's lock, so the count never goes back. Evidence reads it with plain loads. */
static KP_UNSANITIZED int note_unloads(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size, (void)context;
    if (kp_unloads != module->dlpi_subs)
        *(volatile uintptr_t *)&kp_unloads = module->dlpi_subs;
    return 1;
}

uintptr_t kp_count_unloads(void)
{
    kp_each_module(note_unloads, NULL);
    return kp_unloads;
}

static uint32_t define_file(const char *name, const char *build_id)
{
    char *resolved = realpath(*name ? name : "/proc/self/exe", NULL);
    const char *path = resolved ? resolved : name;
    struct stat status = {0};
    stat(path, &status);
    struct kp_module_record record = {
        .path = kp_journal_string(path),
        .build_id = kp_journal_string(build_id),
        .modified = (uint64_t)status.st_mtim.tv_sec,
        .nanoseconds = (uint32_t)status.st_mtim.tv_nsec,
    };
    free(resolved);
    return kp_journal_define(KP_RECORD_MODULE, &record);
}

uint32_t kp_define_module(struct kp_walk *walk, const struct dl_phdr_info *module)
{
    char build_id[2 * MAX_BUILD_ID_SIZE + 1] = "";
    format_build_id(walk, module, build_id);
    if (walk->failed)
        return 0;
    /* A library with no build id may have been rebuilt and loaded again at any unload. */
    const char *name = module->dlpi_name;
    uint64_t key = kp_hash(module->dlpi_addr, *build_id || !*name ? 0 : kp_unloads);
    key = kp_hash_bytes(kp_hash_bytes(key, name, strlen(name)), build_id, strlen(build_id));

    for (uint64_t at = key; at != key + KNOWN_MODULES; at++) {
        uint64_t entry = known[at % KNOWN_MODULES];
        if (entry >> ID_BITS == key >> ID_BITS)
            return entry % (1 << ID_BITS);
        if (entry)
            continue;
        uint32_t id = define_file(name, build_id);
        if (id && id < 1 << ID_BITS)
            atomic_compare_exchange_strong(&known[at % KNOWN_MODULES], &entry,
                                           key >> ID_BITS << ID_BITS | id);
        return id;
    }
    return define_file(name, build_id);
}

/* The address is on the caller's stack, so its module stays mapped while we look at it. */
uint32_t kp_module_id(const void *address, uintptr_t *bias)
{
    struct dl_phdr_info module;
    if (!kp_find_module(address, &module))
        return 0;
    *bias = module.dlpi_addr;
    return kp_define_module(&(struct kp_walk){0}, &module);
}
