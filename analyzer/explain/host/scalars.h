/* Finds scalar accesses: single reads or writes of a small device value, whatever calls they take.
 * docs/report.md lists the patterns. */
#pragma once

#include "analyzer/frameworks/framework.h"

/* A role for each call. */
uint8_t *kp_find_scalars(const struct kp_timeline *timeline, const struct kp_sites *sites,
                         struct kp_pool *pool);
