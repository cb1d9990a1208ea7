/* Directories for the traces that ref and sweep record. */
#pragma once

#include "analyzer/cmd/open.h"

/* A new one in `parent`, which is made if need be, or else among the temporary files. Calibrates
 * first if that is due. Returns an absolute path, or NULL after saying why not. */
const char *kp_make_trace_directory(const char *parent, const char *name, struct kp_pool *pool);
