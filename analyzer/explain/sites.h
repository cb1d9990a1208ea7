/* Chooses, from each call's stacks, the line that the user would want to see. */
#pragma once

#include "analyzer/load/ownership.h"

/* Whatever is not known is NULL or 0. Site 0 collects the calls that have no known caller. */
struct kp_site {
    struct kp_position position;
    const char *module; /* set only when there is no line */
    enum kp_framework framework;
};

struct kp_sites {
    KP_ARRAY(struct kp_site) all;
    uint32_t *of_call;
};

void kp_find_sites(struct kp_sites *sites, struct kp_timeline *timeline, struct kp_pool *pool);

/* "sim.py:12", "main in app", or "unknown line". */
const char *kp_site_label(struct kp_pool *pool, const struct kp_site *site);
