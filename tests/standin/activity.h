/* How the stand-in CUPTI's activity records hear of the driver's work. */
#pragma once

#include "tests/standin/standin.h"

/* Exports whichever of CUPTI's functions the stand-in defines. */
#pragma GCC visibility push(default)
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#pragma GCC visibility pop

/* A function's own name is the fault that makes it fail. */
#define FAIL_IF_ASKED            \
    if (standin_fault(__func__)) \
    return CUPTI_ERROR_UNKNOWN

void on_operation(const struct standin_operation *operation);
void on_migration(bool to_host, uint64_t start, uint64_t end);
void on_overhead(enum kp_overhead_kind kind, uint64_t start, uint64_t end);
void observe_driver(void);
void forget_activity(void);
