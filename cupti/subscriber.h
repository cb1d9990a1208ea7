/* The CUPTI subscriber, which the driver starts from inside cuInit. */
#pragma once

#include <stdbool.h>

/* NULL if device times can be recorded; otherwise why not. */
const char *kp_subscriber_problem(void);

/* A flush holds up a switch for milliseconds, but waits for nothing that the program must do. */
bool kp_subscriber_is_flushing(void);

/* Collects the records of the work that has ended. */
void kp_subscriber_flush(void);

/* Collects the last records. */
void kp_subscriber_finish(void);

/* From then on, and in a forked child, CUPTI must be left alone. */
bool kp_subscriber_has_finished(void);
