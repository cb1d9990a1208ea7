/* CUPTI's callbacks, which run inside the program's driver calls. */
#pragma once

#include "cupti/library.h"

CUptiResult kp_callbacks_enable(CUpti_SubscriberHandle subscriber);

/* While the device is not timed, most calls need no correlation id, and so no callback. */
CUptiResult kp_callbacks_switch(CUpti_SubscriberHandle subscriber, bool timing);

/* Detaches CUPTI, which asks for that to be done as a driver call returns. Says whether it was. */
bool kp_callbacks_finalize(void);

/* For a late attachment, whose callbacks record every call. Once it no longer listens they do
 * nothing; this waits a while for those that are under way. */
void kp_callbacks_listen(bool listens);
bool kp_callbacks_are_open(void);

/* How many calls have begun, late. */
extern _Atomic uint64_t kp_late_calls;

/* The trace's id for a call, from CUPTI's. */
uint32_t kp_correlation(uint32_t id);

void kp_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
