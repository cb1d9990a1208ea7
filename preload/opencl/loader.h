/* Finds the real OpenCL functions. kprobe never loads a loader: it uses one that the program
 * loaded, which may be a wheel's private copy under another name and outside the global scope.
 *
 * Nothing here takes a lock. Threads that race store equivalent values.
 */
#pragma once

#include "preload/opencl/calls.h"

#include <stdatomic.h>

/* The loader's function of this name, or NULL. `known` keeps it for the next time. */
kp_entry *kp_cl_symbol(kp_entry *_Atomic *known, const char *name);

kp_entry *kp_cl_loader_entry(enum kp_cl_call_id id);

/* Where our export forwards to: the next definition, or else the loader's. */
kp_entry *kp_cl_next_entry(enum kp_cl_call_id id);

/* Whether it is in an ICD loader. May be called from within dl_iterate_phdr. */
bool kp_cl_lies_in_loader(const void *address);

/* Whether a call to `address` can go to kp_cl_loader_entry(id) instead. */
bool kp_cl_stands_for(enum kp_cl_call_id id, const void *address);
