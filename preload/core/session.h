/* The recording's lifetime: idle until the driver is used, then recording until exit or failure. */
#pragma once

#include "preload/base/hot.h"

#include <stdatomic.h>
#include <stdbool.h>

enum kp_session_state {
    KP_IDLE,
    KP_STARTING,
    KP_RECORDING,
    KP_STOPPED
};

extern _Atomic enum kp_session_state kp_session_state;

/* Sets up the process. Runs when the library is loaded, or sooner if a driver call comes first. */
KP_SLOW void kp_session_prepare(void);

/* Starts recording unless that has been done. Never waits for another thread that is doing it. */
void kp_session_start(bool by_cuda);

/* Sets up CUDA's part. The first CUDA call that succeeds does it, even if OpenCL came before. */
KP_SLOW void kp_session_add_cuda(void);
extern atomic_bool kp_session_has_cuda;

/* Stops recording for good. Returns true to the one caller that did so. */
bool kp_session_abandon(void);

/* The program has loaded a framework that falls back to the CPU with little notice. */
void kp_session_expect_gpu(void);

/* Whether the driver should start the subscriber in this process. */
bool kp_session_wants_device_times(void);
