/* Starts the recording, and each API's part in it. */
#pragma once

#include "preload/base/local.h"
#include "trace/records.h"

enum {
    KP_MOST_FUNCTIONS = 1024
};

/* Each function's enum kp_category, by its id in the trace. */
extern uint8_t kp_categories[KP_MOST_FUNCTIONS];

/* Sets up the process. Runs when the library is loaded, or sooner if a driver call comes first. */
KP_SLOW void kp_session_prepare(void);

/* Lets a library that was not preloaded record after all; see kp_is_late. */
void kp_session_adopt(const char *directory);

/* Starts recording unless that has been done. Never waits for another thread that is doing it. */
void kp_session_start(enum kp_api api);

/* Starts the back ends of an API that has come into use, unless that has been done. */
KP_SLOW void kp_session_add(enum kp_api api);
