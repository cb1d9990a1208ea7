/* Reasons why two sides may not be running the same race. */
#pragma once

#include "analyzer/explain/compare/difference.h"

typedef KP_ARRAY(struct kp_warning) kp_warnings;

/* Each message is a sentence about "the subject" and "the reference". */
void kp_check_fairness(kp_warnings *warnings, const struct kp_difference *difference,
                       struct kp_pool *pool);

#define KP_WARN(warnings, pool, kind, ...) \
    KP_PUSH_IN(pool, *(warnings), (struct kp_warning){kind, kp_format(pool, __VA_ARGS__)})

/* Why the two steps cannot be compared at all, or NULL. */
const char *kp_check_units(const struct kp_difference *difference, struct kp_pool *pool);
