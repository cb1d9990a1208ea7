/* Finds scalar accesses: single reads or writes of a small device value, whatever calls they take.
 * docs/report.md lists the patterns. */
#pragma once

#include "analyzer/frameworks/framework.h"

/* For each shape, what it is a scalar access's kernel of, or NULL. */
const struct kp_accessor **kp_find_accessors(const struct kp_timeline *timeline,
                                             struct kp_pool *pool);

/* A role for each call. */
uint8_t *kp_find_scalars(const struct kp_timeline *timeline, const struct kp_sites *sites,
                         const struct kp_accessor **accessors, struct kp_pool *pool);
