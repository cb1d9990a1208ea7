/* C++ symbols as a reader wants them. */
#pragma once

#include "analyzer/util/memory.h"

/* The full signature, or the symbol itself if it is not mangled. */
const char *kp_demangle(struct kp_pool *pool, const char *symbol);

/* Demangled, without return type, parameters, namespaces or ABI tags. Template arguments stay,
 * since they are often all that tells one framework kernel from another. A signature gives the same
 * name as its symbol. */
const char *kp_short_name(struct kp_pool *pool, const char *symbol);
