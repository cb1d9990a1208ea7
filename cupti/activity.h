/* Lends CUPTI buffers, and turns the records that it returns in them into the trace's. */
#pragma once

#include "cupti/library.h"

void kp_activity_provide(uint8_t **buffer, size_t *size, size_t *max_records);
void kp_activity_take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                      size_t used);

/* Asks CUPTI for its buffers; `flags` are its own. */
void kp_activity_flush(uint32_t flags);

/* Before each attachment. CUPTI 12.9 is detached without returning its empty buffers. */
void kp_activity_reset_buffers(void);

/* What timing the nodes of graphs has cost since the last time, in nanoseconds. */
uint64_t kp_activity_take_node_cost(void);
