/* Finds scalar accesses: single reads or writes of a small device value, whatever calls they take.
 * docs/report.md lists the patterns. */
#pragma once

#include "analyzer/model/sites.h"

enum {
    KP_SCALAR_BYTES = 64
};

enum kp_role {
    KP_ROLE_NONE,
    KP_ROLE_READ, /* exactly one call of each access is its READ or WRITE */
    KP_ROLE_WRITE,
    KP_ROLE_READ_PART,
    KP_ROLE_WRITE_PART,
    KP_ROLE_ARGUMENTS, /* uploads a kernel's arguments: part of launching it */
    KP_ROLE_FILL,      /* sets one value without stalling the host, so it is no scalar access */
};

static inline bool kp_is_scalar_role(uint8_t role)
{
    return role >= KP_ROLE_READ && role <= KP_ROLE_WRITE_PART;
}

/* A role for each call. */
uint8_t *kp_find_scalars(const struct kp_timeline *timeline, const struct kp_sites *sites,
                         struct kp_pool *pool);
