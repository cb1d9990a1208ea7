/* The user's source as it is to be shown: in UTF-8, with no byte order mark, with spaces for tabs,
 * and with its secrets masked. */
#pragma once

#include "analyzer/model/source.h"

/* There are no lines where kp_read_source has none. */
kp_source_lines kp_read_code(const struct kp_timeline *timeline, const char *file,
                             struct kp_pool *pool);

/* One line without its indentation, or NULL. Each call reads the file. */
const char *kp_code_at(const struct kp_timeline *timeline, const struct kp_position *position,
                       struct kp_pool *pool);

/* For a file that has no lines, why: "has changed since the run". */
const char *kp_why_no_code(const struct kp_timeline *timeline, const char *file,
                           struct kp_pool *pool);

/* Whether what the user typed is a path to a position's file, or the end of one. */
bool kp_names_file(const struct kp_timeline *timeline, const char *typed, const char *file);
