/* The ELF objects mapped into the process. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

const ElfW(Phdr) * kp_module_segment(const struct dl_phdr_info *module, uint32_t type);
bool kp_module_holds(const struct dl_phdr_info *module, const void *address);

/* Finds the module that holds `address`. The answer is good while that module stays mapped. */
bool kp_find_module(const void *address, struct dl_phdr_info *module);

/* The trace's id for the module that holds `address`, or 0, and that module's load bias. */
uint32_t kp_module_id(const void *address, uintptr_t *bias);
