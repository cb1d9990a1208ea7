/* The CUPTI subscriber, which the driver starts from inside cuInit. */
#pragma once

/* NULL if device times are being recorded; otherwise why not. */
const char *kp_subscriber_problem(void);
