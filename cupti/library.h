/* Finds and loads the user's CUPTI. */
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <stdbool.h>

#define KP_CUPTI_FUNCTIONS(F)                     \
    F(cuptiGetResultString)                       \
    F(cuptiSubscribe)                             \
    F(cuptiUnsubscribe)                           \
    F(cuptiGetCallbackName)                       \
    F(cuptiEnableCallback)                        \
    F(cuptiSetThreadIdType)                       \
    F(cuptiActivityRegisterTimestampCallback)     \
    F(cuptiActivityRegisterCallbacks)             \
    F(cuptiActivityConfigureUnifiedMemoryCounter) \
    F(cuptiActivityEnable)                        \
    F(cuptiActivityDisable)                       \
    F(cuptiActivityGetNextRecord)                 \
    F(cuptiActivityGetNumDroppedRecords)          \
    F(cuptiActivityFlushAll)                      \
    F(cuptiFinalize)

struct kp_cupti {
#define KP_DECLARE(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    KP_CUPTI_FUNCTIONS(KP_DECLARE)
#undef KP_DECLARE
    uint32_t version;
};

extern struct kp_cupti kp_cupti;

/* Fills kp_cupti, or says in `problem` why it could not. */
bool kp_cupti_load(char *problem, size_t size);
