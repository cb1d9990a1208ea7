/* The scopes, loops and branches of a C or C++ file, from its text. docs/format.md defines them.
 *
 * Nothing is preprocessed and no name is looked up, so this goes by keywords and brackets alone. */
#pragma once

#include "analyzer/model/source.h"

typedef KP_ARRAY(struct kp_construct) kp_constructs;

/* They have no `file`. There are none if the text cannot be followed. */
kp_constructs kp_find_c_constructs(const kp_source_lines *lines, struct kp_pool *pool);
