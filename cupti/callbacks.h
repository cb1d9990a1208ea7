/* CUPTI's callbacks, which run inside the program's driver calls. */
#pragma once

#include "cupti/library.h"

CUptiResult kp_callbacks_enable(CUpti_SubscriberHandle subscriber);

/* While the device is not timed, most calls need no correlation id, and so no callback. */
CUptiResult kp_callbacks_switch(CUpti_SubscriberHandle subscriber, bool timing);

void kp_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
