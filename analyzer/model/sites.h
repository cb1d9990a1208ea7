/* The lines of the user's code that calls are charged to. */
#pragma once

#include "analyzer/model/timeline.h"

/* Whatever is not known is NULL or 0. Site 0 collects the calls that have no known caller. */
struct kp_site {
    struct kp_position position;
    const char *module;   /* set only when there is no line */
    const char *activity; /* from another profiler: the operator, or else the range */
    const struct kp_framework *framework;
};

struct kp_known_stacks {
    uint64_t stacks;
    uint32_t number; /* of their site, plus one */
};

/* Zeroed, it is empty. */
struct kp_sites {
    KP_ARRAY(struct kp_site) all;
    uint32_t *of_call;
    uint32_t *waiter_of_call; /* the Python stack of the thread that it works for; may be NULL */
    struct kp_map by_stacks, by_position;
    KP_ARRAY(struct kp_known_stacks) latest; /* by kp_stack_of; it saves most look-ups */
};

/* Returns its number, plus one. A line that is there already keeps its number. */
uint32_t kp_add_site(struct kp_sites *sites, struct kp_site site);
void kp_sites_deinit(struct kp_sites *sites);

/* "sim.py:12", "sim.py:12 (aten::mm)", "main in app", or "unknown line". */
const char *kp_site_label(struct kp_pool *pool, const struct kp_site *site);
