/* The ELF objects mapped into the process. */
#pragma once

#include "preload/stacks/walk.h"

#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

const ElfW(Phdr) * kp_module_segment(const struct dl_phdr_info *module, uint32_t type);

/* The loaded segment that holds `address`, or NULL. */
const ElfW(Phdr) * kp_module_holder(const struct dl_phdr_info *module, const void *address);

static inline bool kp_module_holds(const struct dl_phdr_info *module, const void *address)
{
    return kp_module_holder(module, address);
}

/* Finds the module that holds `address`. The answer is good while that module stays mapped. */
bool kp_find_module(const void *address, struct dl_phdr_info *module);

/* The trace's id for the module that holds `address`, or 0, and that module's load bias. */
uint32_t kp_module_id(const void *address, uintptr_t *bias);

/* As that, for a module that may be unloaded meanwhile. Its name and headers must be copies. */
uint32_t kp_define_module(struct kp_walk *walk, const struct dl_phdr_info *module);

/* How many modules have been unloaded. What is known of an address holds while this stays. */
extern _Atomic uintptr_t kp_unloads;

/* Brings that up to date and returns it. It takes the loader's lock. */
uintptr_t kp_count_unloads(void);
