/* The CUPTI subscriber, which the driver starts from inside cuInit. */
#pragma once

#include "trace/records.h"

#include <stdbool.h>

/* NULL if device times can be recorded; otherwise why not. */
const char *kp_subscriber_problem(void);

/* Has CUPTI make the records that this level takes. After a failure it makes none. One thread at a
 * time. */
bool kp_subscriber_switch(enum kp_level level);

/* Collects the last records. */
void kp_subscriber_finish(void);
