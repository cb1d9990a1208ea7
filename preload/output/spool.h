/* Holds finished chunks until the disk has taken them. It has a thread of its own, so that encoding
 * goes on while a file system stalls: a compressed call takes a twentieth of its room in a ring.
 *
 * Once the disk is full, chunks are only counted, and the count is the last thing to be written. */
#pragma once

#include "trace/writer.h"

bool kp_spool_start(void);

/* Its context is the writer. It never fails for want of room; the caller is to stop while the spool
 * is full. */
kp_sink kp_spool_sink;
bool kp_spool_is_full(void);

/* Removes the latest chunk from the file. */
void kp_spool_take_back(void);

/* Says whether all was written within the time limit. */
bool kp_spool_finish(int limit_seconds);

/* The trace's path as seen from where the program was started, or NULL after a failure. */
const char *kp_spool_path(void);
