/* CUPTI's callbacks, which run inside the program's driver calls. */
#pragma once

#include "cupti/library.h"

CUptiResult kp_callbacks_enable(CUpti_SubscriberHandle subscriber);

/* While the device is not timed, most calls need no correlation id, and so no callback. */
CUptiResult kp_callbacks_switch(CUpti_SubscriberHandle subscriber, bool timing);

/* Detaches CUPTI, which asks for that to be done as a driver call returns. Says whether it was. */
bool kp_callbacks_finalize(void);

/* The trace's id for a call, from CUPTI's. */
uint32_t kp_correlation(uint32_t id);

void kp_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
