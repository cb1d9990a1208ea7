/* Directories for the traces that ref and sweep record. */
#pragma once

#include "analyzer/cmd/open.h"

/* A new one in `parent`, which is made if need be, or else among the temporary files. Calibrates
 * first if that is due. Returns an absolute path, or NULL after saying why not. */
const char *kp_make_trace_directory(const char *parent, const char *name, struct kp_pool *pool);

/* Of a program's processes, the one that did the work has the largest. NULL if there is none. */
const char *kp_largest_trace(const char *directory, struct kp_pool *pool);
