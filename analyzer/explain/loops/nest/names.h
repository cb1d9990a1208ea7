/* What a loop is called, and what it is known by in another run. */
#pragma once

#include "analyzer/explain/loops/nest/cycles.h"

/* `cycle` is the one that names it, and `leaf` its first call's. */
void kp_name_loop(struct kp_loop *loop, struct kp_stacks *stacks, const struct kp_places *places,
                  const struct kp_cycle *cycle, uint32_t leaf);
