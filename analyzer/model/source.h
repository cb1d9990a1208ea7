/* The text of the program's source files, where they are at hand and as they were in the run. */
#pragma once

#include "analyzer/model/timeline.h"

/* Line N is item N - 1, without its line ending. It may hold any bytes but NUL. */
typedef KP_ARRAY(const char *) kp_source_lines;

/* `file` is a position's. There are no lines if the file is missing or has changed, if the trace
 * cannot tell whether it has, or if it is not a regular file of a source file's size. */
kp_source_lines kp_read_source(const struct kp_timeline *timeline, const char *file,
                               struct kp_pool *pool);

/* These go by a native source's path alone. C includes C++ and CUDA, and the system the toolkit. */
bool kp_is_c_source(const char *file);
bool kp_is_system_source(const char *file);
