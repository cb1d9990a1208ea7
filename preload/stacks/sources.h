/* What the trace says of interpreted code's files: which text ran, and the loops and branches that
 * bear on the recorded lines.
 *
 * The files are read on a thread of their own, since a file system may stall, and neither the
 * program nor the encoder may wait for it. A file's constructs are kept for the lines that are
 * recorded later, by when it may have been edited.
 */
#pragma once

#include <stdint.h>

/* There must be an interpreter. */
void kp_sources_start(void);

/* For each new frame. `file` is the id of the string `name`. It may change errno. */
void kp_note_source_line(const char *name, uint32_t file, uint32_t line);

/* Has the lines so far seen to, within a time limit. Safe in a signal handler. */
void kp_sources_catch_up(void);
