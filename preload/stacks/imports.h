/* The slots through which a module calls the functions of others. */
#pragma once

#include "preload/stacks/modules.h"

/* Returns what the slot is to hold. A lazy one points into its own module until the first call. */
typedef void *kp_replacement(const struct dl_phdr_info *module, const char *name, void *bound,
                             void *context);

void kp_rebind_imports(const struct dl_phdr_info *module, kp_replacement *replacement,
                       void *context);

/* A module may call its own exported functions through such slots too. */
void kp_rebind_own_functions(const struct dl_phdr_info *module, kp_replacement *replacement,
                             void *context);
