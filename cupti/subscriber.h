/* The CUPTI subscriber, which the driver starts from inside cuInit: CUDA's device timer. */
#pragma once

/* Finds and attaches CUPTI, and starts the thread that flushes it. */
void kp_subscriber_start(void);

/* Another profiler is about to use CUPTI. Returns once it is free, and kprobe never takes it again.
 */
void kp_subscriber_make_way(void);
