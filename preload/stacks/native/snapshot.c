#include "preload/stacks/native/snapshot.h"

#include "preload/stacks/modules.h"
#include "preload/stacks/runtime.h"

#include <limits.h>
#include <sys/auxv.h>

enum {
    MOST_LOADED = 1 << 13, /* ends the walk of a list that is changing */
    MOST_SEGMENTS = 32,
    KNOWN_MODULES = 64,
    KNOWN_INSTRUCTIONS = 1 << 12,
    ID_SLOTS = 1 << 15,
    NAME_PIECE = 256, /* divides a page, so that a piece ends before any that is not mapped */
};

struct module {
    uintptr_t start, end; /* of its segment of code */
    uintptr_t bias, unwind_index;
    uint32_t id;
};

struct instruction {
    uintptr_t pc;
    struct kp_native_frame frame;
    struct kp_unwind_rule rule;
};

/* It holds while kp_unloads is `unloads`. */
static struct {
    uintptr_t unloads;
    uint32_t next_module;
    struct module modules[KNOWN_MODULES];
    struct instruction instructions[KNOWN_INSTRUCTIONS];
} known;

static struct kp_id_slot id_slots[ID_SLOTS];
static struct kp_id_cache ids = {id_slots, ID_SLOTS / 16, 0, ID_SLOTS};

static void copy_name(struct kp_walk *walk, uintptr_t address, char name[PATH_MAX])
{
    for (size_t at = 0, size; at + NAME_PIECE <= PATH_MAX; at += size) {
        size = NAME_PIECE - (address + at) % NAME_PIECE;
        kp_walk_copy(walk, name + at, address + at, size);
        if (memchr(name + at, 0, size))
            return;
    }
    walk->failed = true;
}

/* Fills in `found` if the module has code at `pc`. */
static bool read_module(struct kp_walk *walk, const struct link_map *entry, uintptr_t headers,
                        size_t count, uintptr_t pc, struct module *found)
{
    ElfW(Phdr) segments[MOST_SEGMENTS];
    char name[PATH_MAX];
    if (count > MOST_SEGMENTS)
        return false;
    kp_walk_copy(walk, segments, headers, count * sizeof *segments);
    struct dl_phdr_info module = {entry->l_addr, name, segments, (ElfW(Half))count};
    const ElfW(Phdr) *code = kp_module_holder(&module, (const void *)pc);
    const ElfW(Phdr) *dynamic = kp_module_segment(&module, PT_DYNAMIC);
    const ElfW(Phdr) *index = kp_module_segment(&module, PT_GNU_EH_FRAME);
    if (!code || !(code->p_flags & PF_X) || !dynamic ||
        entry->l_addr + dynamic->p_vaddr != (uintptr_t)entry->l_ld)
        return false;
    copy_name(walk, (uintptr_t)entry->l_name, name);
    *found = (struct module){
        .start = entry->l_addr + code->p_vaddr,
        .end = entry->l_addr + code->p_vaddr + code->p_memsz,
        .bias = entry->l_addr,
        .unwind_index = index ? entry->l_addr + index->p_vaddr : 0,
        .id = kp_define_module(walk, &module),
    };
    return found->id;
}

/* By the list that the loader keeps for debuggers. The program is first in it, and a library has
 * its ELF header at its load bias. */
static bool search_modules(struct kp_walk *walk, uintptr_t pc, struct module *found)
{
    uintptr_t first = KP_READ(uintptr_t, walk, (uintptr_t)&_r_debug.r_map);
    struct link_map entry = KP_READ(struct link_map, walk, first), nearest = {0};
    if (read_module(walk, &entry, getauxval(AT_PHDR), getauxval(AT_PHNUM), pc, found))
        return true;
    for (int i = 0; i < MOST_LOADED && entry.l_next; i++) {
        entry = KP_READ(struct link_map, walk, (uintptr_t)entry.l_next);
        if (entry.l_addr <= pc && entry.l_addr > nearest.l_addr)
            nearest = entry;
    }
    if (!nearest.l_addr)
        return false;
    ElfW(Ehdr) header = KP_READ(ElfW(Ehdr), walk, nearest.l_addr);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
           read_module(walk, &nearest, nearest.l_addr + header.e_phoff, header.e_phnum, pc, found);
}

static struct module find_module(struct kp_walk *walk, uintptr_t pc)
{
    for (int i = 0; i < KNOWN_MODULES; i++)
        if (known.modules[i].start <= pc && pc < known.modules[i].end)
            return known.modules[i];
    struct module found;
    if (!search_modules(walk, pc, &found))
        return (struct module){0};
    return known.modules[known.next_module++ % KNOWN_MODULES] = found;
}

static struct instruction find_instruction(struct kp_memory_reader *reader, uintptr_t pc)
{
    struct instruction *place = &known.instructions[kp_hash(0, pc) % KNOWN_INSTRUCTIONS];
    if (place->pc == pc)
        return *place;
    struct kp_walk walk = {.reader = reader};
    struct module module = find_module(&walk, pc);
    /* The trace has return addresses, which are resolved at the byte before. */
    struct instruction found = {pc, {pc + 1 - module.bias, module.id}};
    if (module.unwind_index)
        found.rule = kp_find_unwind_rule(&walk, module.unwind_index, pc);
    /* Generated code keeps a frame pointer. */
    if (!module.id && kp_compiler)
        found = (struct instruction){pc,
                                     {pc + 1, KP_GENERATED},
                                     {2 * sizeof pc,
                                      KP_DWARF_FP,
                                      {-2 * (int32_t)sizeof pc, KP_IN_FRAME},
                                      {-(int32_t)sizeof pc, KP_IN_FRAME}}};
    if (!walk.failed)
        *place = found;
    return found;
}

void kp_unwind_snapshot(struct kp_memory_reader *reader, const struct kp_snapshot *snapshot,
                        struct kp_chain *chain)
{
    uintptr_t unloads = kp_unloads;
    if (known.unloads != unloads) {
        memset(&known, 0, sizeof known);
        known.unloads = unloads;
    }
    struct kp_trail trail = {0};
    struct kp_snapshot frame = *snapshot;
    size_t count = 0, room = sizeof chain->links / sizeof *chain->links;
    /* A return address may lie past its function's end; the innermost is the instruction itself. */
    for (uintptr_t pc = frame.pc, slot = 0;; pc = frame.pc - 1) {
        struct instruction at = find_instruction(reader, pc);
        kp_trail_add(&trail, at.frame);
        chain->links[count++ % room] = (struct kp_chain_link){slot, frame.pc, at.frame};
        struct kp_saved_register saved = at.rule.return_address;
        chain->whole = saved.where == KP_UNDEFINED ||
                       (at.frame.module && at.frame.module == kp_interpreter.module);
        if (chain->whole || !kp_unwind_frame(snapshot, &at.rule, &frame))
            break;
        slot = saved.where == KP_IN_FRAME ? frame.sp + (uintptr_t)saved.offset : 0;
    }
    chain->id = kp_trail_id(&trail, chain->whole, &ids);
    chain->count = count <= room ? (uint32_t)count : 0;
    chain->sp = snapshot->sp;
}

uint32_t kp_chain_id(const struct kp_chain *chain, uint32_t first)
{
    struct kp_trail trail = {0};
    for (uint32_t i = first; i < chain->count; i++)
        kp_trail_add(&trail, chain->links[i].frame);
    return kp_trail_id(&trail, chain->whole, &ids);
}
