/* Finds kprobe's other parts from where this program is, so that the tree can be moved. */
#pragma once

#include "analyzer/util/memory.h"

/* The directory of libkprobe.so, or NULL after saying that it is missing. */
const char *kp_library_directory(struct kp_pool *pool);

/* The directory of the reference programs and their twins, likewise. */
const char *kp_kernels_directory(struct kp_pool *pool);

/* Puts libkprobe.so first in this process's LD_PRELOAD. */
void kp_preload_from(const char *directory);
