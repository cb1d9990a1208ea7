/* Keeps the tokens and passwords that a program has written into it out of reports. */
#pragma once

#include "analyzer/util/memory.h"

/* One line of source with *** in place of each string that trace/secrets.h takes for a secret, by
 * its shape or by the name that it is given to. Code is left alone: `token = next(x)` is no secret.
 */
const char *kp_mask_literals(struct kp_pool *pool, const char *line);
