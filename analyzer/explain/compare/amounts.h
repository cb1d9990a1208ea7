/* Means and sizes, for people. */
#pragma once

#include "analyzer/util/memory.h"

/* "3", "0.25", "12,000" */
const char *kp_rate(struct kp_pool *pool, double count);

/* "16 B", "2.05 kB", "268 MB" */
const char *kp_bytes(struct kp_pool *pool, double bytes);
