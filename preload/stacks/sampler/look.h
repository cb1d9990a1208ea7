/* What one thread is doing. For the sampler's thread alone. */
#pragma once

#include "preload/stacks/sampler/roster.h"

void kp_look_start(void);

/* Fills in `thread->sample`, which stands for `duration`. Returns false if the thread has ended. */
bool kp_look_at(struct kp_watched *thread, uint64_t duration);

/* Returns false if the thread has ended. */
bool kp_cpu_time(uint32_t thread, uint64_t *time);

/* A clock for what the sampler's work costs. */
uint64_t kp_own_time(void);
