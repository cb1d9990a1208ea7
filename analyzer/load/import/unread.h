/* Other profilers' files that kprobe does not read. The functions name the format and the way
 * forward, or return NULL if they do not know it. To add one, add a row to a table in unread.c. */
#pragma once

#include "analyzer/util/memory.h"

#include <sqlite3.h>

/* By its name or its first bytes, after which there is a NUL. */
const char *kp_unread_file(const char *path, const char *head, size_t size, struct kp_pool *pool);

const char *kp_unread_database(sqlite3 *database);
