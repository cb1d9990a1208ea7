/* Temporary directories, and the traces in them. */
#pragma once

#include "analyzer/util/memory.h"

#include <stdio.h>
#include <stdlib.h>

typedef KP_ARRAY(const char *) kp_paths;

static inline const char *kp_temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory == '/' ? directory : "/tmp";
}

/* Why the recorder could not write in this directory, which it makes if need be: an errno value,
 * or 0. */
int kp_directory_error(const char *path);

/* The .kpt files in a directory, in no order; none if it cannot be read. The pool owns the list. */
kp_paths kp_traces_in(const char *directory, struct kp_pool *pool);

/* Of a program's processes, the one that did the work has the largest. NULL if there is none. */
const char *kp_largest_trace(const char *directory, struct kp_pool *pool);

/* Removes them all, and then the directory. */
void kp_remove_traces(const char *directory);

/* A file with no name: on disk where that is allowed, so that it costs no memory. Returns its
 * descriptor, which after KP_DESCRIPTOR_PATH makes a path for it; or -1, with errno set. */
#define KP_DESCRIPTOR_PATH "/proc/self/fd/"
int kp_open_nameless_file(void);

/* Such a file, to hold text back in. NULL, with errno set, if there is none. */
FILE *kp_open_spool(void);
