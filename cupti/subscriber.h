/* The CUPTI subscriber, which the driver starts from inside cuInit. */
#pragma once

#include "trace/records.h"

#include <stdbool.h>

/* NULL if device times can be recorded; otherwise why not. */
const char *kp_subscriber_problem(void);

/* Has CUPTI make the records that this level takes. After a failure it makes none. One thread at a
 * time. */
bool kp_subscriber_switch(enum kp_level level);

/* Timing graphs whole slows every launch, so it waits for this. Returns whether it was news. */
bool kp_subscriber_expect_graphs(void);

/* Collects the last records. */
void kp_subscriber_finish(void);
